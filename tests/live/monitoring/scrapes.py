"""Reads Prometheus's text with its own library."""

from prometheus_client.parser import text_string_to_metric_families

COUNTERS = ["calls", "errors", "hits", "misses", "previous_hits", "sent_bytes", "received_bytes"]
GAUGES = {"server_up": "up", "hints": "hints", "server_in_previous_ring": "in_previous_ring"}


def samples(text):
    """Each one's type, name, labels and value."""
    families = text_string_to_metric_families(text)
    return [(family.type, *sample[:3]) for family in families for sample in family.samples]


def assert_agree(text, metrics, **common):
    """The text has these servers' metrics, and nothing else."""
    expected = []
    for server, fields in metrics.items():
        labels, latency = {**common, "server": server}, fields["latency"]
        expected += [("counter", f"{name}_total", labels, fields[name]) for name in COUNTERS]
        expected += [("gauge", name, labels, fields[field]) for name, field in GAUGES.items()]
        buckets = [(f"{bound:g}", count) for bound, count in latency["buckets"]]
        assert [count for _, count in buckets] == sorted(count for _, count in buckets)
        for bound, count in [*buckets, ("+Inf", fields["calls"])]:
            bounded = {**labels, "le": bound}
            expected.append(("histogram", "call_duration_seconds_bucket", bounded, count))
        for part in ("sum", "count"):
            expected.append(("histogram", f"call_duration_seconds_{part}", labels, latency[part]))
    found = samples(text)
    assert len(found) == len(expected)
    for kind, name, labels, value in expected:
        assert (kind, f"anyring_{name}", labels, value) in found
