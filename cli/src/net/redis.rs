//! Counting and listing the keys of a Redis server.

use anyring_cache::ServerId;
use anyring_cache::engine::{Batch, Cause, Item, Reply, Status, Verb, resp};

use super::fields::Fields;
use super::network::{Asked, Network, flaw, refusal};

/// The most keys to ask of one `SCAN`, so that it holds up no other client.
pub const SCAN_COUNT: usize = 1000;

pub fn count_keys(network: &Network, id: ServerId) -> Asked<u64> {
    let digits = call(network, id, &[b"DBSIZE"])?;
    String::from_utf8_lossy(digits.reply(0).data).parse().map_err(|_| unexpected())
}

pub fn fields(network: &Network, id: ServerId) -> Asked<Fields> {
    Ok(Fields::read(call(network, id, &[b"INFO"])?.reply(0).data, ':'))
}

/// Gives the keys to `take`, about `count` at a time, until it wants no more. They come in the
/// order of their hashes, so any start is a fair sample. A key may come twice.
pub fn list_keys(
    network: &Network,
    id: ServerId,
    count: usize,
    mut take: impl FnMut(Vec<Vec<u8>>) -> bool,
) -> Asked<()> {
    let (mut cursor, count) = (b"0".to_vec(), count.to_string());
    loop {
        let replies = call(network, id, &[b"SCAN", &cursor, b"COUNT", count.as_bytes()])?;
        let [next, keys] = items(replies.reply(0))?[..] else { return Err(unexpected()) };
        cursor = next.data.into();
        if !take(items(keys)?.iter().map(|key| key.data.into()).collect()) || cursor == b"0" {
            return Ok(());
        }
    }
}

/// Its one reply is no error.
fn call(network: &Network, id: ServerId, words: &[&[u8]]) -> Asked<Batch> {
    let mut command = Vec::new();
    resp::write(&mut command, words);
    let batch = Batch::new(Verb::Raw.into(), [Item { value: &command, ..Item::default() }]);
    let replies = network.exchange(id, batch.map_err(|why| flaw(why.to_string()))?)?;
    match replies.reply(0).status {
        Status::Done => Ok(replies),
        Status::Refused => Err(refusal(replies.reply(0).data)),
        _ => Err(unexpected()),
    }
}

fn items(list: Reply<'_>) -> Asked<Vec<Reply<'_>>> {
    let mut rest = list.data;
    let next = |_| {
        let (item, length) = resp::reply(rest).ok().filter(|it| it.0.status == Status::Done)?;
        rest = &rest[length..];
        Some(item)
    };
    let items: Option<Vec<_>> = (0..list.number).map(next).collect();
    items.filter(|_| rest.is_empty()).ok_or_else(unexpected)
}

fn unexpected() -> Cause {
    flaw("its answer is not one that Redis gives")
}
