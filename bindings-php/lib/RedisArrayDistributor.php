<?php

declare(strict_types=1);

namespace Anyring;

/** The `distributor` option of phpredis's RedisArray. */
final class RedisArrayDistributor
{
    /** @var array<array-key, int> */
    private readonly array $positions;

    /** @param list<string> $hosts What RedisArray is given: the ring's names, in any order. */
    public function __construct(private readonly Ring $ring, #[\SensitiveParameter] array $hosts)
    {
        $this->positions = array_flip(array_values($hosts));
        foreach ($ring->names() as $at => $name) {
            if (!isset($this->positions[$name])) {
                throw new \ValueError("the ring's node at index $at is not among the hosts");
            }
        }
    }

    /** The position of the key's node among the hosts. */
    public function __invoke(string $key): int
    {
        $name = $this->ring->get($key) ?? throw new \RedisException('the key has no node that is up');
        return $this->positions[$name];
    }
}
