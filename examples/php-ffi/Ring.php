<?php

declare(strict_types=1);

namespace Anyring;

use FFI;
use FFI\CData;
use ReflectionClass;
use ValueError;

/** An immutable placement of keys on nodes, under a named scheme. */
final class Ring
{
    private static FFI $library;
    private readonly CData $handle;

    /**
     * @param array<string, int|float> $weights Each node's name and weight, in the pool's order.
     * @param array<string, string|int|bool> $options
     */
    public function __construct(array $weights, string $scheme, array $options = [])
    {
        $library = self::library();
        $builder = $library->anyring_builder_new(self::text($scheme));
        try {
            foreach ($weights as $name => $weight) {
                $library->anyring_builder_add_node($builder, self::text("$name"), self::weight($weight));
            }
            foreach ($options as $name => $value) {
                $library->anyring_builder_set_option($builder, self::text("$name"), self::option($value));
            }
            $this->handle = self::build('anyring_builder_build', $builder);
        } finally {
            $library->anyring_builder_free($builder);
        }
    }

    public function __destruct()
    {
        self::library()->anyring_ring_free($this->handle);
    }

    /** The name of the key's node, or null if it has none. */
    public function get(string $key): ?string
    {
        $library = self::library();
        $index = $library->anyring_ring_get($this->handle, $key, strlen($key));
        return $library->anyring_ring_node_name($this->handle, $index);
    }

    /** A ring in which exactly these nodes are down. The scheme fails over as its program does. */
    public function withDown(string ...$names): self
    {
        $library = self::library();
        // FFI has no arrays of length 0. $copies keeps the text alive while $pointers is in use.
        $pointers = $library->new('char *[' . max(count($names), 1) . ']');
        $copies = array_map(self::copy(...), array_values($names));
        foreach ($copies as $index => $copy) {
            $pointers[$index] = FFI::addr($copy[0]);
        }
        $handle = self::build('anyring_ring_with_down', $this->handle, $pointers, count($names));
        $ring = (new ReflectionClass(self::class))->newInstanceWithoutConstructor();
        $ring->handle = $handle;
        return $ring;
    }

    /** Two objects would free one handle. */
    private function __clone()
    {
    }

    private static function library(): FFI
    {
        return self::$library ??= PHP_SAPI === 'cli'
            ? FFI::load(__DIR__ . '/anyring_ffi.h')
            : FFI::scope('anyring');
    }

    /** Calls a function whose last two arguments receive a ring and an error. */
    private static function build(string $function, mixed ...$arguments): CData
    {
        $library = self::library();
        $ring = $library->new('anyring_ring *');
        $error = $library->new('anyring_error *');
        if ($library->$function(...$arguments, ...[FFI::addr($ring), FFI::addr($error)]) !== 0) {
            $message = $library->anyring_error_message($error);
            $library->anyring_error_free($error);
            throw new ValueError($message);
        }
        return $ring;
    }

    /** FFI would turn any other type into a number without a word. */
    private static function weight(float $weight): float
    {
        return $weight;
    }

    private static function option(string|int|bool $value): string
    {
        return is_string($value) ? self::text($value) : json_encode($value);
    }

    /** C would stop reading at a NUL, and so hash another name. */
    private static function text(string $text): string
    {
        return str_contains($text, "\0") ? throw new ValueError('a name or option holds a NUL byte') : $text;
    }

    private static function copy(string $text): CData
    {
        $copy = self::library()->new('char[' . strlen($text) + 1 . ']');
        FFI::memcpy($copy, self::text($text), strlen($text));
        return $copy;
    }
}
