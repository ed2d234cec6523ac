//! Where the keys of a down node go.

use crate::members::{Down, NodeIndex, UNASSIGNED};

type Retry<L> = Box<dyn Fn(&L, &[u8], &Down) -> Option<NodeIndex> + Send + Sync>;

pub(crate) enum Failover<L> {
    /// The table's answer stands: it was built without the down nodes, or the program names them.
    InTable,
    /// They have no node.
    Nowhere,
    /// The program keeps its table and tries again, usually with another hash of the key.
    Retry(Retry<L>),
}

impl<L> Failover<L> {
    /// Retries where `enabled`, and otherwise gives no node.
    pub fn retry_if(
        enabled: bool,
        retry: impl Fn(&L, &[u8], &Down) -> Option<NodeIndex> + Send + Sync + 'static,
    ) -> Self {
        if enabled { Self::Retry(Box::new(retry)) } else { Self::Nowhere }
    }

    #[cold]
    pub(super) fn stand_in(&self, locator: &L, key: &[u8], down: &Down) -> NodeIndex {
        match self {
            Self::Retry(retry) => retry(locator, key, down).unwrap_or(UNASSIGNED),
            Self::InTable | Self::Nowhere => UNASSIGNED,
        }
    }
}
