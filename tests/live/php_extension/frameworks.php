<?php

// Symfony's and Laravel's caches, each on one class that writes and another that reads.

require 'Symfony/Component/Cache/autoload.php';
require 'Illuminate/Cache/autoload.php';

use Illuminate\Cache\{MemcachedConnector, MemcachedStore, Repository};
use Symfony\Component\Cache\Adapter\{MemcachedAdapter, TagAwareAdapter};

function same($found, $expected)
{
    $found == $expected && gettype($found) === gettype($expected)
        or throw new Exception(var_export($found, true) . ' is not ' . var_export($expected, true));
}

$classes = array_slice($argv, 1, 2);
$servers = array_map(fn ($name) => ['host' => strtok($name, ':'), 'port' => (int) strtok(''), 'weight' => 100], array_slice($argv, 3));
$values = ['text' => 'é', 'false' => false, 'number' => 1.5, 'date' => new DateTime('2024-02-29'), 'long' => range(1, 9000)];

// With the options that MemcachedAdapter::createConnection sets.
[$writer, $reader] = array_map(function ($class) use ($servers) {
    $client = new $class();
    same($client->setOptions([
        Memcached::OPT_BINARY_PROTOCOL => true, Memcached::OPT_NO_BLOCK => true, Memcached::OPT_TCP_NODELAY => true,
        Memcached::OPT_LIBKETAMA_COMPATIBLE => true, Memcached::OPT_SERIALIZER => Memcached::SERIALIZER_PHP,
    ]), true);
    $client->addServers($servers);
    return new MemcachedAdapter($client);
}, $classes);
foreach ($values as $key => $value) {
    $writer->saveDeferred($writer->getItem($key)->set($value)->expiresAfter(600));
}
same($writer->commit(), true);
same(array_map(fn ($item) => $item->get(), iterator_to_array($reader->getItems(array_keys($values)))), $values);
same([$writer->get('two words', fn () => 'made'), $reader->get('two words', fn () => 'again')], ['made', 'made']);
same([$reader->hasItem('false'), $writer->deleteItems(['false', 'none']), $reader->hasItem('false')], [true, true, false]);
$tagged = new TagAwareAdapter($writer);
$tagged->save($tagged->getItem('page')->set('html')->tag('pages'));
same((new TagAwareAdapter($reader))->getItem('page')->get(), 'html');
$tagged->invalidateTags(['pages']);
same((new TagAwareAdapter($reader))->getItem('page')->isHit(), false);
same([$writer->hasItem('text'), $writer->clear(), $writer->hasItem('text')], [true, true, false]);

[$writer, $reader] = array_map(function ($class) use ($servers) {
    $connector = new class ($class) extends MemcachedConnector {
        public function __construct(private string $class) {}
        protected function createMemcachedInstance($id) { return new $this->class($id); }
    };
    $client = $connector->connect($servers, 'laravel', [Memcached::OPT_CONNECT_TIMEOUT => 9000]);
    return new Repository(new MemcachedStore($client, 'app'));
}, $classes);
same([$writer->flush(), $writer->putMany($values, 600)], [true, true]);
same($reader->many([...array_keys($values), 'none']), $values + ['none' => null]);
same([$reader->get('false'), $reader->get('none'), $reader->many(['none'])], [false, null, ['none' => null]]);
same([$writer->add('n', 1, 600), $reader->add('n', 2, 600), $reader->increment('n', 4), $writer->decrement('n')], [true, false, 5, 4]);
same([$writer->remember('r', 600, fn () => 'made'), $reader->pull('r'), $writer->has('r')], ['made', 'made', false]);
$lock = $writer->lock('job', 600);
same([$lock->get(), $reader->lock('job', 600)->get(), $lock->release(), $reader->lock('job', 600)->get()], [true, false, true, true]);
$writer->tags('people')->put('ada', 1, 600);
same($reader->tags('people')->get('ada'), 1);
$writer->tags('people')->flush();
same($reader->tags('people')->get('ada'), null);
echo 'done';
