<?php
// Seeded graphs of shared objects, references and `Serializable`s, and what PHP reads them as.

error_reporting(E_ALL & ~E_DEPRECATED);

abstract class Wrapper implements Serializable
{
    public function __construct(public mixed $content) {}
}

// Each class has a way to make its bytes, and a way to undo that.
const WRAPPERS = [
    'Plain' => ['serialize($v)', 'unserialize($s)'],
    'Pairs' => ['serialize($v) . serialize(7)', '[unserialize(substr($s, 0, -4)), unserialize("i:7;")][0]'],
    'Marked' => ['"v1:" . serialize($v)', 'unserialize(substr($s, 3))'],
    'Base64' => ['base64_encode(serialize($v))', 'unserialize(base64_decode($s))'],
    'Hex' => ['bin2hex(serialize($v))', 'unserialize(hex2bin($s))'],
    'Escaped' => ['rawurlencode(serialize($v))', 'unserialize(rawurldecode($s))'],
    'Deflated' => ['gzdeflate(serialize($v))', 'unserialize(gzinflate($s))'],
    'Reversed' => ['strrev(serialize($v))', 'unserialize(strrev($s))'],
    'Rotated' => ['str_rot13(serialize($v))', 'unserialize(str_rot13($s))'],
    'InJson' => ['json_encode([bin2hex(serialize($v))])', 'unserialize(hex2bin(json_decode($s)[0]))'],
    'Twice' => ['serialize(serialize($v))', 'unserialize(unserialize($s))'],
    'TwiceBase64' => ['serialize([base64_encode(serialize($v))])', 'unserialize(base64_decode(unserialize($s)[0]))'],
    'Counter' => ['(string) (is_array($v) ? count($v) : 0)', 'array_fill(0, (int) $s, null)'],
    'Word' => ['"abcde"', 'null'],
];
foreach (WRAPPERS as $class => [$write, $read]) {
    eval("class $class extends Wrapper {
        function serialize() { \$v = \$this->content; return $write; }
        function unserialize(\$s) { \$this->content = $read; }
    }");
}

// PHP's own classes still have the methods that made their bytes before PHP 7.4.
foreach (['ArrayObject', 'SplObjectStorage', 'SplQueue'] as $class) {
    eval("class Old$class extends Wrapper {
        function serialize() { return \$this->content->serialize(); }
        function unserialize(\$s) { (\$this->content = new $class())->unserialize(\$s); }
    }");
}

class Graph
{
    private array $objects = [];
    private array $cells = [1, 'cell', [2]];
    private int $count = 0;

    public function __construct(private array $classes) {}

    public function root(int $seed): array
    {
        mt_srand($seed);
        return ['count' => 0, 'a' => $this->person(0), 'b' => $this->person(0), ...$this->entries(2, 3, true)];
    }

    private function entries(int $depth, int $least, bool $isVisible): array
    {
        $entries = [];
        for ($left = mt_rand($least, $least + 2); $left > 0; $left--) {
            if (mt_rand(0, 9)) {
                $entries["k$left"] = $this->value($depth, $isVisible);
            } else {
                $entries["k$left"] = &$this->cells[mt_rand(0, 2)];
            }
        }
        return $entries;
    }

    private function value(int $depth, bool $isVisible): mixed
    {
        return match (mt_rand(0, $depth ? 8 : 4)) {
            0, 1 => [null, 5, 'guest', 'ann@example.com'][mt_rand(0, 3)],
            2 => $this->person($depth, $isVisible),
            3, 4 => $this->objects[max(0, count($this->objects) - mt_rand(1, 4))],
            5 => $this->entries($depth - 1, 0, $isVisible),
            default => $this->wrapper($depth - 1, $isVisible),
        };
    }

    /** Most that are made inside a `Serializable` stay there, since a link to one is refused. */
    private function person(int $depth, bool $isVisible = true): object
    {
        $person = (object) ['id' => ++$this->count];
        if ($isVisible || !mt_rand(0, 5)) {
            $this->objects[] = $person;
        }
        if ($depth) {
            $person->friend = $this->value($depth - 1, $isVisible);
        }
        return $person;
    }

    private function wrapper(int $depth, bool $isVisible): Wrapper
    {
        $class = $this->classes[mt_rand(0, count($this->classes) - 1)];
        $content = mt_rand(0, 2) ? $this->entries($depth, 0, false) : $this->value($depth, false);
        if (str_starts_with($class, 'Old')) {
            [$items, $content] = [is_array($content) ? $content : [], new (substr($class, 3))()];
            foreach ($items as $item) {
                $content instanceof SplObjectStorage ? $content[$this->person(0, false)] = $item : $content[] = $item;
            }
        }
        $wrapper = new $class($content);
        return $isVisible && !mt_rand(0, 3) ? $this->objects[] = $wrapper : $wrapper;
    }
}

/** All but the insides of `Serializable`s. An object that was met before is its rank among them. */
function outline(mixed $value, array &$met = []): mixed
{
    if (is_object($value)) {
        $rank = array_search($value, $met, true);
        if ($rank !== false) {
            return ['same' => $rank];
        }
        $met[] = $value;
        return $value instanceof Wrapper ? $value::class : outline((array) $value, $met);
    }
    return is_array($value) ? array_map(function ($each) use (&$met) { return outline($each, $met); }, array_values($value)) : $value;
}

function edited(array $root, string $edit): array
{
    match ($edit) {
        'count' => $root['count'] = 1,
        'append' => $root['last'] = [1, 2],
        'grow' => $root['count'] = [1, 2],
        'shift' => [$root['count'] = [1, 2], $root['b'] = 0],
        'swap' => [$root['a'], $root['b']] = [$root['b'], $root['a']],
    };
    return $root;
}

/** The graph's bytes and outline, or null if PHP itself does not get back what it wrote. */
function graph(array $classes, int $seed): ?array
{
    $bytes = serialize((new Graph($classes))->root($seed));
    return again($bytes) === $bytes ? [bin2hex($bytes), outline(unserialize($bytes))] : null;
}

function again(string $bytes, ?string $edit = null): ?string
{
    try {
        $root = @unserialize($bytes);
        return $root ? serialize($edit ? edited($root, $edit) : $root) : null;
    } catch (Throwable) {
        return null;
    }
}

/** Whether our edit of the bytes means to PHP what its own does. */
function agrees(string $original, string $edit, string $ours): bool
{
    return again(hex2bin($ours)) === again(hex2bin($original), $edit);
}
