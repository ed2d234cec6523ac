<?php

declare(strict_types=1);

namespace Anyring;

use Predis\Cluster\Distributor\DistributorInterface;
use Predis\Cluster\Distributor\EmptyRingException;
use Predis\Cluster\Hash\HashGeneratorInterface;
use Predis\Cluster\PredisStrategy;
use Predis\Connection\AggregateConnectionInterface;
use Predis\Connection\NodeConnectionInterface;

/**
 * Predis's `cluster` option. A connection is the ring's node whose name is its `alias`, or else
 * its "host:port". What Predis calls a hash is here the key, and a slot is a node's name.
 */
final class PredisDistributor implements DistributorInterface, HashGeneratorInterface
{
    /** @var array<array-key, NodeConnectionInterface> */
    private array $connections = [];
    /** @var array<array-key, true> */
    private array $removed = [];
    private Ring $ring;

    public function __construct(private readonly Ring $given)
    {
        $this->ring = $given;
    }

    /** The cluster. Unlike Predis's own, it leaves a key's {tag} to the ring. */
    public function __invoke(): AggregateConnectionInterface
    {
        $strategy = new class ($this) extends PredisStrategy {
            protected function extractKeyTag(mixed $key): string
            {
                return (string) $key;
            }

            /** @param list<string|int> $keys */
            public function checkSameSlotForKeys(array $keys): bool
            {
                return count(array_unique(array_map($this->getSlotByKey(...), $keys))) === 1;
            }
        };
        // Predis 2 moved the class.
        return class_exists(\Predis\Connection\Cluster\PredisCluster::class)
            ? new \Predis\Connection\Cluster\PredisCluster($strategy)
            : new \Predis\Connection\Aggregate\PredisCluster($strategy);
    }

    /** @param NodeConnectionInterface $node */
    public function add(mixed $node, mixed $weight = null): void
    {
        $alias = (string) $node->getParameters()->alias;
        $name = $this->given->has($alias) ? $alias : (string) $node;
        if (!$this->given->has($name)) {
            throw new \ValueError("the ring has no node \"$name\": give that connection its node's name as `alias`");
        }
        $this->connections[$name] = $node;
        if (isset($this->removed[$name])) {
            unset($this->removed[$name]);
            $this->ring = $this->given->withRemoved(array_keys($this->removed));
        }
    }

    /** @param NodeConnectionInterface $node */
    public function remove(mixed $node): void
    {
        $name = array_search($node, $this->connections, true);
        if ($name !== false) {
            $this->ring = $this->ring->withRemoved($name);
            $this->removed[$name] = true;
            unset($this->connections[$name]);
        }
    }

    public function hash(mixed $value): string
    {
        return (string) $value;
    }

    public function getSlot(mixed $hash): string
    {
        return $this->ring->get($hash) ?? throw new EmptyRingException('the key has no node that is up');
    }

    public function getBySlot(mixed $slot): NodeConnectionInterface
    {
        if (!isset($this->connections[$slot])) {
            $at = array_search($slot, $this->given->names(), true);
            throw new \ValueError("Predis was given no connection for the ring's node at index $at");
        }
        return $this->connections[$slot];
    }

    public function getByHash(mixed $hash): NodeConnectionInterface
    {
        return $this->getBySlot($this->getSlot($hash));
    }

    public function get(mixed $value): NodeConnectionInterface
    {
        return $this->getByHash($this->hash($value));
    }

    public function getHashGenerator(): HashGeneratorInterface
    {
        return $this;
    }
}
