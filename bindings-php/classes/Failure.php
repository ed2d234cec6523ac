<?php

declare(strict_types=1);

namespace Anyring\Internal;

/** Why one item of a call was not done. */
final class Failure
{
    // Results beside those of Client.
    public const NO_SERVERS = -10;
    public const BAD_VALUE = -11;
    public const UNSUPPORTED = -12;

    public function __construct(
        public readonly int $result,
        public readonly string $message = '',
        /** Whether its server was known to be down before the call. */
        public readonly bool $wasDown = false,
        public readonly int $cause = 0,
        public readonly int $errno = 0,
    ) {
    }

    /**
     * What Client::run gives when all of its keys fail so.
     *
     * @param array<mixed> $keys
     * @return array{array{}, array{}, array{}, array<self>}
     */
    public function forAll(array $keys): array
    {
        return [[], [], [], \array_fill_keys($keys, $this)];
    }
}
