<?php

// For editors and static analysis. The extension defines the class: never load this file.

declare(strict_types=1);

namespace Anyring;

/**
 * Stands in for Memcached, with its methods and constants, whether or not that extension is loaded.
 * Its connections, and what it knows of each server, last as long as the worker.
 */
class Memcached extends \Memcached
{
    /**
     * Places keys by this ring, in place of the servers that were added.
     *
     * @param ?Ring $previous During a change of pool, the other ring under which values may lie.
     * @throws \ValueError If a node's name is not an address, or a ring conflicts with an option.
     */
    public function setRing(Ring $ring, ?Ring $previous = null): bool {}

    /**
     * What this worker knows of each server, by its name.
     *
     * @return array<string, array{up: bool, failures: int, hints: int}>
     */
    public function health(): array {}

    /**
     * The counts and latency of this worker's calls to each server, by its name.
     *
     * @return array<string, array{calls: int, errors: int, hits: int, misses: int, previous_hits: int,
     *     sent_bytes: int, received_bytes: int, up: bool, hints: int, in_previous_ring: bool,
     *     latency: array{count: int, sum: float, buckets: list<array{float, int}>}}>
     */
    public function metrics(): array {}

    /**
     * The keys that this worker's recent calls have had most often, the hottest first.
     *
     * @return list<array{key: string, server: string, share: float}>
     */
    public function hotKeys(int $count = 10): array {}

    /**
     * The metrics in Prometheus's text format.
     *
     * @param array<string, int|string> $labels To go beside `server`.
     * @throws \ValueError If a label has a name that Prometheus does not take.
     */
    public function prometheus(array $labels = []): string {}
}
