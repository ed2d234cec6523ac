use fastrand::Rng;

use super::*;

const START: Duration = Duration::from_secs(1 << 30);

fn offer(sketch: &mut Sketch, key: impl AsRef<[u8]>, now: Duration) {
    sketch.offer(1, |_| key.as_ref(), 0, now);
}

fn hottest(sketch: &Sketch, count: usize) -> Vec<(String, f64)> {
    sketch.hottest().take(count).map(|(counter, share)| (counter.shown_key(), share)).collect()
}

/// The share of "hot" after a million keys, if it is among the ten hottest.
fn share_among_ten(mut key: impl FnMut(u32) -> Option<u32>) -> Option<f64> {
    let mut sketch = Sketch::default();
    for at in 0..1_000_000 {
        match key(at) {
            Some(other) => offer(&mut sketch, other.to_le_bytes(), START),
            None => offer(&mut sketch, "hot", START),
        }
    }
    hottest(&sketch, 10).into_iter().find(|(key, _)| key == "hot").map(|(_, share)| share)
}

fn assert_is_near(share: Option<f64>, expected: f64) {
    assert!(share.is_some_and(|share| (share / expected - 1.0).abs() < 0.25), "{share:?}");
}

#[test]
fn a_key_with_a_hundredth_of_a_million_calls_is_among_the_ten_hottest() {
    let mut random = Rng::with_seed(1);
    let unique = share_among_ten(|at| (random.u32(..100) > 0).then_some(at));
    // Zipf's law over a million keys, under which six others are hotter.
    let skewed =
        share_among_ten(|_| (random.u32(..100) > 0).then(|| 1e6f64.powf(random.f64()) as u32));
    let first = share_among_ten(|at| (at >= 10_000).then_some(at));
    let last = share_among_ten(|at| (at < 990_000).then_some(at));
    [unique, skewed, first, last].into_iter().for_each(|share| assert_is_near(share, 0.01));
}

#[test]
fn no_period_falls_in_step_with_the_sampling() {
    for period in [2, 32, 63, 64, 65, 100] {
        for phase in [0, period - 1] {
            let share = share_among_ten(|at| (at % period != phase).then_some(at));
            assert_is_near(share, 1.0 / f64::from(period));
        }
    }
}

#[test]
fn the_first_keys_are_counted_exactly() {
    let mut sketch = Sketch::default();
    ["a", "b", "b", "c", "b", "a", "b", "b"].iter().for_each(|key| offer(&mut sketch, key, START));
    let expected = [("b", 0.625), ("a", 0.25), ("c", 0.125)].map(|(key, it)| (key.into(), it));
    assert_eq!(hottest(&sketch, 10), expected);
}

#[test]
fn a_key_that_was_hot_gives_way_with_time_and_with_traffic() {
    for (later, calls) in [(START + HALF_LIFE * 20, 1000), (START, 5 * LARGEST_TOTAL)] {
        let mut sketch = Sketch::default();
        (0..LARGEST_TOTAL).for_each(|_| offer(&mut sketch, "old", START));
        (0..calls).for_each(|_| offer(&mut sketch, "new", later));
        let (key, share) = hottest(&sketch, 1).remove(0);
        assert!(key == "new" && share > 0.99, "{key} has {share}");
    }
}

#[test]
fn it_stays_under_100_kb_however_long_and_many_the_keys() {
    let (mut sketch, mut key) = (Sketch::default(), vec![b'k'; 2000]);
    for at in 0..2_000_000u32 {
        key[1996..].copy_from_slice(&at.to_le_bytes());
        offer(&mut sketch, &key, START);
    }
    let lists = sketch.counters.capacity() * size_of::<Counter>()
        + sketch.tags.capacity()
        + sketch.lowest.capacity() * size_of::<(u32, u8)>();
    assert!(size_of::<Sketch>() + lists < 100_000, "its lists have {lists} bytes");
}

#[test]
fn the_size_of_the_calls_does_not_change_which_keys_are_sampled() {
    let keys = Vec::from_iter((0..50_000).map(|at| (at * at % 1009usize).to_string()));
    let [alone, together] = [1, 37].map(|size| {
        let mut sketch = Sketch::default();
        for call in keys.chunks(size) {
            sketch.offer(call.len(), |at| call[at].as_bytes(), 0, START);
        }
        hottest(&sketch, COUNTERS)
    });
    assert_eq!(alone, together);
}

#[test]
fn keys_are_shown_as_text_and_without_session_ids() {
    let long = "k".repeat(251);
    for (key, shown) in [
        (&b"caf\xc3\xa9 \xff"[..], "café \\xff"),
        (&long.as_bytes()[1..], &long[1..]),
        (long.as_bytes(), &format!("{}...", &long[1..])),
        (b"memc.sess.key.4ca7d3", "memc.sess.key...."),
        (b"PHPREDIS_SESSION:4ca7d3", "PHPREDIS_SESSION:..."),
        (b":1:django.contrib.sessions.cache4ca7d3", ":1:django.contrib.sessions.cache..."),
        (b":1:django.contrib.sessions.cached_db4c", ":1:django.contrib.sessions.cache..."),
        (b"session:4ca7d3:sess:1", "session:..."),
        (b"shop:sess:4ca7d3", "shop:sess:..."),
        (b"session:4ca7d3", "session:..."),
        (b"sess_4ca7d3", "sess_..."),
        (b"sf2s4ca7d3", "sf2s..."),
        (b"sf_s4ca7d3", "sf_s..."),
        (b"assessment:7", "assessment:7"),
    ] {
        let mut sketch = Sketch::default();
        offer(&mut sketch, key, START);
        assert_eq!(hottest(&sketch, 1)[0].0, shown);
        let Counter { bytes, length, .. } = sketch.counters[0];
        assert!(bytes[length.into()..].iter().all(|&byte| byte == 0));
    }
}
