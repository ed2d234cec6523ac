//! A client's counts, latency and hot keys.

use std::ffi::c_char;

use anyring_cache::metrics::{HotKey, Metrics, prometheus};
use serde_json::{Value, json};

use crate::boundary::{give_text, needed};
use crate::values::settings;
use crate::{anyring_client, anyring_error, anyring_router, anyring_setting, anyring_status};

fn metrics_json(servers: Vec<Metrics>) -> String {
    let object = |Metrics { name, calls, counts, latency, up, hints, in_previous_ring }| {
        let buckets = latency.buckets().map(|(bound, count)| (bound.as_secs_f64(), count));
        json!({
            "name": name,
            "calls": calls,
            "errors": counts.errors,
            "hits": counts.hits,
            "misses": counts.misses,
            "previous_hits": counts.previous_hits,
            "sent_bytes": counts.sent_bytes,
            "received_bytes": counts.received_bytes,
            "latency": {
                "count": latency.count(),
                "sum": latency.sum().as_secs_f64(),
                "buckets": Vec::from_iter(buckets),
            },
            "up": up,
            "hints": hints,
            "in_previous_ring": in_previous_ring,
        })
    };
    Value::from_iter(servers.into_iter().map(object)).to_string()
}

fn hot_keys_json(keys: Vec<HotKey>) -> String {
    let object =
        |HotKey { key, server, share }| json!({"key": key, "server": server, "share": share});
    Value::from_iter(keys.into_iter().map(object)).to_string()
}

/// The metrics of this process's calls, as a JSON list with an object for each server. It has its
/// `name` with any password hidden; the counters `calls`, `errors`, `hits`, `misses`,
/// `previous_hits`, `sent_bytes` and `received_bytes`; `up`, `hints` and `in_previous_ring`; and
/// `latency`, with a `count`, a `sum` and cumulative `buckets` of seconds and a count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_metrics_json(
    client: Option<&anyring_client>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(metrics_json(needed(client)?.0.metrics()))) }
}

/// Up to `count` of the keys that recent calls have had most often, the hottest first. It is a JSON
/// list of objects with a `key`, its `server`, and its `share` from 0 to 1. Sessions have none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_hot_keys_json(
    client: Option<&anyring_client>,
    count: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(hot_keys_json(needed(client)?.0.hot_keys(count)))) }
}

/// The metrics in Prometheus's text format. Each sample has these `count` labels, and `server`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_prometheus(
    client: Option<&anyring_client>,
    labels: *const anyring_setting,
    count: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(out, error, || Ok(needed(client)?.0.prometheus(&settings(labels, count)?)?))
    }
}

/// As anyring_client_metrics_json, for what engines and dispatchers have done with this router.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_metrics_json(
    router: Option<&anyring_router>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(metrics_json(needed(router)?.0.metrics()))) }
}

/// As anyring_client_hot_keys_json.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_hot_keys_json(
    router: Option<&anyring_router>,
    count: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(hot_keys_json(needed(router)?.0.hot_keys(count)))) }
}

/// As anyring_client_prometheus.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_prometheus(
    router: Option<&anyring_router>,
    labels: *const anyring_setting,
    count: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(out, error, || {
            Ok(prometheus(&needed(router)?.0.metrics(), &settings(labels, count)?)?)
        })
    }
}
