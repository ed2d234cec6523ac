//! Counting and listing the keys of a memcached server.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyring_cache::engine::{Batch, Item, Status, Verb};
use anyring_cache::{Protocol, ServerId};

use super::fields::Fields;
use super::network::{Asked, Network, flaw, refusal, renew_deadline};
use crate::output::text::excerpt;

/// Some earlier releases crash when a client leaves in the middle of a dump, or never end one.
const OLDEST_RELEASE: [u64; 2] = [1, 5];
/// How releases say that their crawler is doing something else.
const BUSY: [&[u8]; 2] = [b"BUSY", b"ERROR locked"];
const PAUSE: Duration = Duration::from_millis(100);

pub fn count_keys(network: &Network, id: ServerId) -> Asked<u64> {
    let fields = stats(network, id, "")?;
    match fields.release("version")[..] >= OLDEST_RELEASE[..] && fields.has("curr_items") {
        true => Ok(fields.number("curr_items")),
        false => Err(flaw("it is not memcached 1.5 or later")),
    }
}

/// Its statistics, slabs and settings. Two of them are called `evictions`, so the setting is renamed.
pub fn fields(network: &Network, id: ServerId) -> Asked<Fields> {
    let mut fields = stats(network, id, "settings")?;
    fields.set("settings evictions", &String::from(fields.text("evictions")));
    fields.extend(stats(network, id, "slabs")?);
    fields.extend(stats(network, id, "")?);
    Ok(fields)
}

/// Every use of a server begins with this, so it also refuses one whose keys cannot be listed.
fn stats(network: &Network, id: ServerId, argument: &str) -> Asked<Fields> {
    let item = Item { value: argument.as_bytes(), ..Item::default() };
    let batch = Batch::new(Verb::Stats.into(), [item]).map_err(|why| flaw(why.to_string()))?;
    let replies = network.exchange(id, batch)?;
    if network.protocol(id)? == Protocol::MemcachedBinary {
        return Err(flaw(
            "with SASL it speaks only memcached's binary protocol, which cannot list keys",
        ));
    }
    match replies.reply(0) {
        reply if reply.status == Status::Done => Ok(Fields::read(reply.data, ' ')),
        reply => Err(refusal(reply.data)),
    }
}

/// Gives the keys to `take` as the crawler lists them, until it wants no more. Says whether they
/// came in the order of their hashes, in which any start is a fair sample.
pub fn list_keys(
    network: &Network,
    id: ServerId,
    mut take: impl FnMut(Vec<Vec<u8>>) -> bool,
) -> Asked<bool> {
    let (mut is_in_hash_order, start) = (true, Instant::now());
    loop {
        let classes = if is_in_hash_order { "hash" } else { "all" };
        match &dump(network, id, classes, &mut take)?[..] {
            b"END" => return Ok(is_in_hash_order),
            line if line.starts_with(b"BADCLASS") && is_in_hash_order => is_in_hash_order = false,
            line if !BUSY.iter().any(|busy| line.starts_with(busy)) => {
                return Err(flaw(format!("it answered {}", excerpt(line))));
            }
            _ if start.elapsed() < network.timeout => thread::sleep(PAUSE),
            _ => return Err(flaw("its crawler stayed busy: try again, or raise --timeout")),
        }
    }
}

/// Gives the line that ends the list. The engine's listener can borrow nothing, so it runs on
/// another thread, and waits there until the last keys have been taken.
fn dump(
    network: &Network,
    id: ServerId,
    classes: &str,
    take: impl FnMut(Vec<Vec<u8>>) -> bool,
) -> Asked<Vec<u8>> {
    let ((sender, receiver), timeout) = (mpsc::sync_channel(1), network.timeout);
    let pass_on = move |keys: Vec<_>| {
        if keys.is_empty() {
            return true;
        }
        let is_wanted = sender.send(keys).is_ok();
        renew_deadline(timeout);
        is_wanted
    };
    let batch = Batch::dump(classes, pass_on).map_err(|why| flaw(why.to_string()))?;
    thread::scope(|scope| {
        let reader = scope.spawn(|| Ok(network.exchange(id, batch)?.reply(0).data.to_vec()));
        let is_whole = receiver.into_iter().all(take);
        let end = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if is_whole { end } else { Ok(b"END".into()) }
    })
}
