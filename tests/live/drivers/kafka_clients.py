"""Kafka producers' partitioners, which need no broker."""

import ctypes
from types import SimpleNamespace

from kafka.partitioner import DefaultPartitioner


def ask_kafka_python(case):
    partitions = range(len(case["nodes"]))
    cluster = SimpleNamespace(
        topics=lambda: ["topic"],
        partitions_for_topic=lambda topic: partitions,
        available_partitions_for_topic=lambda topic: partitions,
    )
    partition = DefaultPartitioner().partition
    return [partition("topic", key, key.encode(), None, None, cluster) for key in case["keys"]]


def ask_librdkafka(case):
    name = case["options"].get("partitioner", "consistent_random")
    partition = ctypes.CDLL("librdkafka.so.1")[f"rd_kafka_msg_partitioner_{name}"]
    keys, count = (key.encode() for key in case["keys"]), len(case["nodes"])
    return [partition(None, key, ctypes.c_size_t(len(key)), count, None, None) for key in keys]
