<?php

// For editors and static analysis. The extension defines the class: never load this file.

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Ring;

/**
 * What the PHP in classes/ calls. Its constants are the library's verbs, results, reasons and causes.
 *
 * @internal
 */
final class Client
{
    /**
     * The worker's client for these rings and settings. Times are in seconds, and 0 is the default.
     *
     * @param ?bool $failover Null leaves it to the scheme.
     * @throws \ValueError
     */
    public static function open(
        Ring $ring,
        ?Ring $previous,
        bool $isBinary,
        ?bool $failover,
        string $prefix,
        float $timeout,
        float $connectTimeout,
        float $deadTime,
        int $retryAttempts,
        string $username,
        string $password,
    ): self {}

    /**
     * Runs one command for all the keys. One that goes to every server takes one key, which it ignores.
     *
     * @param array<mixed> $keys
     * @param list<string> $data For the key at each position.
     * @param array<int, int> $flags The same, where they are not 0.
     * @param int $number The token, or the amount to count by.
     * @return array{array<int|string>, array<int>, array<int>, array<array{int, string, int, int, int}>}
     *     By key or by server: the values or counters, their flags, their tokens, and for each
     *     failure its result, message, reason, cause and errno.
     */
    public function run(
        int $verb,
        array $keys,
        array $data,
        array $flags,
        int $expiry,
        int $number,
        ?int $initial,
        bool $noReply,
    ): array {}

    /** @return array{string, string, string} The key's server, its home and its previous one, or "". */
    public function locate(string $key): array {}

    /** @return array<string, array{up: bool, failures: int, hints: int}> */
    public function health(): array {}

    /** As JSON. */
    public function metrics(): string {}

    /** As JSON. */
    public function hotKeys(int $count): string {}

    /** @param array<string, string> $labels */
    public function prometheus(array $labels): string {}

    /** The oldest news of a server that went or returned, as JSON. */
    public function nextChange(): ?string {}

    /** Closes the connections. A later call opens others. */
    public function close(): void {}

    /**
     * The ring that an original class makes of these servers and options.
     *
     * @param array<mixed> $nodes
     * @param array<string, bool|int|string> $options
     */
    public static function ring(string $class, array $nodes, array $options): Ring {}

    /** Keeps the text for as long as the worker lives. */
    public static function remember(string $id, string $state): void {}

    public static function recall(string $id): ?string {}

    /** A FastLZ block, or "" if it would have more bytes than that. */
    public static function compress(string $plain, int $most): string {}

    public static function expand(string $block, int $most): string {}

    /** The object whose method the user has called. */
    public static function caller(): object {}

    /** Raises a warning or a notice, in that method's name and at the user's line. */
    public static function warn(string $message, int $level = \E_WARNING): void {}
}
