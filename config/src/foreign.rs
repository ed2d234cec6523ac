//! Files that are not read, but whose programs a scheme matches. Saying so beats taking them for
//! a faulty list.

use anyring_core::Result;

use crate::error::bail;

struct Format {
    name: &'static str,
    /// A line starts with one of these and goes on, or a JSON text holds it.
    marks: &'static [&'static str],
    advice: &'static str,
}

const FORMATS: [Format; 6] = [
    Format {
        name: "Envoy's configuration",
        marks: &[
            "static_resources:",
            "lb_policy:",
            "lb_endpoints:",
            "load_assignment:",
            "\"lb_endpoints\"",
            "\"lb_policy\"",
            "\"static_resources\"",
        ],
        advice: "list the cluster's endpoints, under the scheme envoy-ring for RING_HASH or maglev for MAGLEV",
    },
    Format {
        name: "Varnish's VCL",
        marks: &["vcl 4.", "sub vcl_", "import directors", ".host =", ".host="],
        advice: "list the backends of the shard director by name, under the scheme varnish",
    },
    Format {
        name: "Caddy's configuration",
        marks: &["reverse_proxy ", "lb_policy ", "\"reverse_proxy\""],
        advice: "list the upstreams as host:port, under the scheme caddy",
    },
    Format {
        name: "a Lua program for memcached's proxy",
        marks: &["function mcp_config_", "pools{", "pools {"],
        advice: "list the pool's backends, under the scheme memcached-proxy, or memcached-proxy-ring for dist_ring_hash",
    },
    Format {
        name: "Squid's configuration",
        marks: &["cache_peer "],
        advice: "list the peers that have `carp`, under the scheme carp",
    },
    Format {
        name: "Enyim's configuration",
        marks: &["<enyim.com", "\"enyimMemcached\""],
        advice: "list the servers, under the scheme enyim",
    },
];

/// Refuses a text in one of these formats.
pub fn check(text: &str) -> Result<()> {
    let has_mark = |mark: &&str| {
        let starts_line =
            |(_, line): (usize, &str)| line.trim_start_matches(['-', ' ']).starts_with(mark);
        let is_json = || mark.starts_with('"') && text.trim_start().starts_with('{');
        text.contains(mark) && (is_json() || crate::text::lines(text).any(starts_line))
    };
    match FORMATS.iter().find(|format| format.marks.iter().any(has_mark)) {
        Some(Format { name, advice, .. }) => bail!("this is {name}, which is not read: {advice}"),
        None => Ok(()),
    }
}
