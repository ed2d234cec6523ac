//! Whom to trust over TLS, and who to be.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyring_core::{Error, Result};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

use crate::trust::Trust;

/// Settings for TLS, named as `redis-cli` names them. Each file is PEM.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// The authorities to trust. By default the system's, or those of `SSL_CERT_FILE`.
    pub cacert: Option<PathBuf>,
    /// The client's own certificate, for servers that ask for one.
    pub cert: Option<PathBuf>,
    /// Its private key, if that is not in the same file.
    pub key: Option<PathBuf>,
}

/// A client's settings, once they are loaded.
#[derive(Clone)]
pub(crate) struct Choice {
    pub config: Option<Arc<ClientConfig>>,
    /// If not, only the servers that ask for TLS have it.
    pub is_for_all: bool,
}

impl Tls {
    pub(crate) fn load(&self) -> Result<Arc<ClientConfig>> {
        let authorities = self.cacert.clone().or_else(|| openssl_probe::probe().cert_file);
        let authorities = authorities.ok_or_else(|| {
            Error::invalid("this system has no file of trusted authorities: give a `cacert`")
        })?;
        let mut roots = RootCertStore::empty();
        let (path, authorities) = (&authorities, certificates(&authorities)?);
        roots.add_parsable_certificates(authorities.clone());

        #[allow(deprecated, reason = "aws-lc, the other provider, doubles the time of a build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let trust = Trust { usual: usual.build().map_err(unusable(path))?, authorities };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::invalid(error.to_string()))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match (&self.cert, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (None, Some(_)) => return Err(Error::invalid("a `key` for TLS needs its `cert`")),
            (Some(cert), key) => {
                let path = key.as_ref().unwrap_or(cert);
                let key = PrivateKeyDer::from_pem_file(path).map_err(unusable(path))?;
                builder.with_client_auth_cert(certificates(cert)?, key).map_err(unusable(path))?
            }
        };
        // memcached fails a handshake that resumes a session, if it asks for clients' certificates.
        config.resumption = Resumption::disabled();
        Ok(Arc::new(config))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).map_err(unusable(path))?;
    let all: Vec<_> = all.collect::<std::result::Result<_, _>>().map_err(unusable(path))?;
    if all.is_empty() { Err(unusable(path)("it holds no PEM certificate")) } else { Ok(all) }
}

fn unusable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |why| Error::invalid(format!("cannot use {path:?} for TLS: {why}"))
}

/// The start of a handshake with this host.
pub(crate) fn session(config: Arc<ClientConfig>, host: &str) -> io::Result<ClientConnection> {
    let no_name = |_| io::Error::other("TLS needs a host's name or address to check");
    let name = ServerName::try_from(host.to_owned()).map_err(no_name)?;
    let mut session = ClientConnection::new(config, name).map_err(io::Error::other)?;
    // The engine gives no more while we have some left.
    session.set_buffer_limit(None);
    Ok(session)
}
