//! All that a sharded Redis client decides. A stock client does the networking, and keeps the
//! arguments and replies as its language's objects: only their positions pass through here.
//!
//! A [`Dispatcher`] takes a command, a pipeline or a transaction as a *job*. It says what to send
//! to which server and when, and at the end how the replies merge. [`plan`] alone tells the keys
//! of one command.

mod blocking;
mod cursor;
mod dispatcher;
mod ending;
mod inquiry;
mod job;
mod plan;
mod planned;
mod sizes;
mod step;
mod table;
mod turns;
mod url;

pub use dispatcher::{Dispatcher, Progress, Ticket};
pub use ending::{Ending, JobFault, JobFaultKind, ReplyRule};
pub use plan::{Merge, Plan, Spread, plan};
pub use planned::{JobRequest, Manner};
pub use sizes::ReplySize;
pub use step::{JobStep, Share, Word};
pub use url::url_settings_json;

pub use crate::engine::protocol::resp::write as pack;

/// A list that mostly has one item, and then needs no allocation.
type Few<T> = smallvec::SmallVec<[T; 1]>;
