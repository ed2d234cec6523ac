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
}
