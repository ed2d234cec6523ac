<?php

// For editors and static analysis. The extension defines the class: never include this file.

namespace Anyring;

/**
 * An immutable placement of keys on nodes, under a named scheme.
 *
 * A wrong type throws a TypeError, and a wrong value a ValueError.
 *
 * @phpstan-type Node array{name: string, weight?: int|float, alias?: string, zone?: string,
 *     tokens?: list<int|string>, slots?: list<array{int, int}>, backup?: bool}
 * @phpstan-type Nodes list<string|Node>|array<string, int|float>
 * @phpstan-type Options array<string, string|int|bool|null>
 */
final class Ring implements \Countable, \JsonSerializable
{
    /**
     * @param Nodes $weights Each name with its weight, or a list of names and nodes.
     * @param string $scheme The placement rule. It has no default.
     * @param Options $options The scheme's options.
     */
    public function __construct(#[\SensitiveParameter] array $weights, string $scheme, array $options = []) {}

    /**
     * The ring of a server list, or of another program's configuration.
     *
     * @param ?string $scheme Needed unless the text names it.
     * @param Options $options The scheme's options, and `pool` where the text has several.
     */
    public static function parse(#[\SensitiveParameter] string $text, ?string $scheme = null, array $options = []): Ring {}

    /** The ring that toJson() wrote, in any language. */
    public static function fromJson(#[\SensitiveParameter] string $text): Ring {}

    /** The name of the key's node, or null if it has none. */
    public function get(string|int $key): ?string {}

    /**
     * What get() gives for each key, in order, and faster.
     *
     * @param array<string|int> $keys
     * @return list<?string>
     */
    public function getMany(array $keys): array {}

    /**
     * Each node's name with its keys in their order. Keys with no node are left out.
     *
     * @template Key of string|int
     * @param array<Key> $keys
     * @return array<array-key, list<Key>>
     */
    public function group(array $keys): array {}

    /**
     * Up to $n distinct names for the key, best first.
     *
     * @return list<string>
     */
    public function replicas(string|int $key, int $n): array {}

    /**
     * A ring in which exactly these nodes are down. The scheme fails over as its program does.
     *
     * @param string|int|list<string|int|Node> ...$names
     */
    public function withDown(#[\SensitiveParameter] array|string|int ...$names): Ring {}

    /**
     * A ring with more nodes, at the end of the list.
     *
     * @param Nodes $nodes
     */
    public function withAdded(#[\SensitiveParameter] array $nodes): Ring {}

    /**
     * A ring without these nodes.
     *
     * @param string|int|list<string|int|Node> ...$names
     */
    public function withRemoved(#[\SensitiveParameter] array|string|int ...$names): Ring {}

    /** A ring in which one node has another weight, and keeps its place in the list. */
    public function withWeight(#[\SensitiveParameter] string $name, float $weight): Ring {}

    /**
     * Each node's fraction of all keys, by name.
     *
     * @return array<array-key, float>
     */
    public function shares(): array {}

    /**
     * What moves from this ring to the next, as fractions of all keys.
     *
     * @return array{moved: float, least: float, needless: float, exact: bool, error: float,
     *     flows: list<array{from: ?string, to: ?string, share: float}>}
     */
    public function diff(Ring $next): array {}

    /**
     * The hash values or slots that move, each as [first, last, from, to], if the diff is exact.
     *
     * @return ?array{modulus: ?int, ranges: list<array{string, string, ?string, ?string}>}
     */
    public function movedRanges(Ring $next): ?array {}

    /**
     * The nodes, in the order given. Tokens are decimal strings.
     *
     * @return list<Node>
     */
    public function nodes(): array {}

    /**
     * The nodes' names, in the same order.
     *
     * @return list<string>
     */
    public function names(): array {}

    /** The scheme's name. */
    public function scheme(): string {}

    /**
     * Every option of the scheme, given or default.
     *
     * @return Options
     */
    public function options(): array {}

    /**
     * The names of the nodes that are down.
     *
     * @return list<string>
     */
    public function down(): array {}

    /** How many nodes there are, down ones included. */
    public function count(): int {}

    /** Whether a node has this name. */
    public function has(#[\SensitiveParameter] string $name): bool {}

    /** Whether both have the same scheme, options, nodes and down nodes, as == says. */
    public function equals(Ring $other): bool {}

    /** A short text that is equal for equal rings in every language, to log and compare. */
    public function fingerprint(): string {}

    /** The whole ring as one versioned JSON document. */
    public function toJson(): string {}

    /** Makes json_encode() write that document. */
    public function jsonSerialize(): object {}
}
