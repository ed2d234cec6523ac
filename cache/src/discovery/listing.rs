//! One answer's list of servers, and how ElastiCache is asked for it.

use std::net::{IpAddr, SocketAddr};

use anyring_core::{Error, Result, excerpt, limits};

use crate::Reason;
use crate::engine::{Batch, Cause, CauseKind, Fault, Item, Port, Reply, Status, Task, Verb};

/// A pool's servers, in the order in which every process must hash them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// The servers.
    pub members: Vec<Member>,
    /// ElastiCache's count of the changes to the pool. A name's addresses have none.
    pub version: Option<u64>,
}

/// A server in a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its node's name.
    pub name: String,
    /// Its host's address, if the answer gives one.
    pub address: Option<IpAddr>,
}

impl Listing {
    /// From a name's addresses, in any order and with white space between them. A server may have
    /// one of each kind, so IPv6 addresses count only where there are no others.
    pub fn of_addresses(text: &str, port: u16) -> Result<Self> {
        let parse = |word: &str| match word.parse::<IpAddr>() {
            Ok(address) if !address.is_unspecified() => Ok(address.to_canonical()),
            _ => Err(Error::invalid(format!("{:?} is no server's address", excerpt(word)))),
        };
        let mut addresses = text.split_whitespace().map(parse).collect::<Result<Vec<_>>>()?;
        let has_ipv4 = addresses.iter().any(IpAddr::is_ipv4);
        addresses.retain(|address| address.is_ipv4() == has_ipv4);
        addresses.sort_unstable();
        addresses.dedup();
        limits::check_nodes(addresses.len())?;
        let member = |ip| Member { name: SocketAddr::new(ip, port).to_string(), address: Some(ip) };
        Ok(Self { members: addresses.into_iter().map(member).collect(), version: None })
    }

    /// The nodes' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.name.as_str())
    }

    /// Refuses a list that is out of date, or that is not whole. An equal version passes: a process
    /// that starts now would take its list, and all must agree.
    pub(super) fn check_after(&self, last: &Self) -> Result<()> {
        match self.version.zip(last.version) {
            Some((version, last)) if version < last => {
                Err(Error::invalid(format!("its version {version} is older than {last}")))
            }
            // The two kinds of address are looked up apart, and a resolver hides the failure of one.
            None if last.has_ipv4() && !self.has_ipv4() => {
                Err(Error::invalid("its answer has no IPv4 address"))
            }
            _ => Ok(()),
        }
    }

    fn has_ipv4(&self) -> bool {
        self.members.iter().any(|member| member.address.is_some_and(|address| address.is_ipv4()))
    }
}

/// Asks an ElastiCache endpoint for its nodes, as the client reaches its own servers. The one
/// reply's data is the answer, or else it has failed.
pub fn ask(endpoint: &str) -> Task {
    let endpoint = endpoint.to_owned();
    Box::new(move |port| {
        Box::pin(async move {
            let mut replies = Batch::default();
            match answer(&port, &endpoint).await {
                Ok(data) => replies.push_reply(Ok(Reply::of(Status::Done, &data))),
                Err(fault) => replies.push_reply(Err(fault)),
            }
            replies
        })
    })
}

async fn answer(port: &Port, endpoint: &str) -> std::result::Result<Vec<u8>, Fault> {
    let question = Batch::new(Verb::Config.into(), [Item::key(b"cluster")])?;
    // On a new connection each time, since the endpoint's name moves from node to node.
    let answered = port.inquire(port.outsider(endpoint)?, vec![question]).await;
    let answered = answered.map_err(|fault| match &fault.cause {
        Some(cause) => Fault { message: cause.text.clone(), ..fault },
        None => fault,
    })?;
    let reply = answered[0].reply(0);
    if reply.status != Status::Refused {
        // A host may refuse data that holds a CRLF, as npm memcached's does.
        return Ok(reply.data.iter().copied().filter(|&byte| byte != b'\r').collect());
    }
    let words = String::from_utf8_lossy(reply.data);
    let message = format!("it answered {:?} to `config get cluster`", excerpt(&words));
    let cause = Some(Cause::new(CauseKind::Refusal, &message));
    Err(Fault { reason: Reason::Refused, message, cause })
}
