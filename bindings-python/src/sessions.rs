//! PHP's sessions. Their requests go the way of any client's.

use anyring::safe::client::Settings;
use anyring::safe::engine::{self, Options};
use anyring::safe::sessions::Site;
use pyo3::prelude::*;

use crate::convert::Raise;
use crate::engine::client::{Client, wait};
use crate::values::Codec;

/// The client, and the codec of its sessions. `paths` are the one in use and the previous one.
#[pyfunction]
pub fn sessions(
    save_handler: &str,
    paths: (String, Option<String>),
    ini: Vec<(String, String)>,
    text: bool,
    timeout: Option<f64>,
    username: &[u8],
    password: &[u8],
) -> PyResult<(Client, Codec)> {
    let site = Site { save_handler, save_path: &paths.0, previous: paths.1.as_deref(), ini: &ini };
    let settings = Settings { timeout, ..Settings::default() };
    let options = Options { settings, username, password, wait: Some(wait), ..Options::default() };
    let client = engine::Client::of_sessions(&site, &options).raise()?;
    let codec = Codec { inner: client.session_codec().raise()?, text };
    Ok((Client { inner: client }, codec))
}
