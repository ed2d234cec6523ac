<?php
// Gives the names of each key's nodes, for each case on standard input.

$answers = [];
foreach (json_decode(stream_get_contents(STDIN), true) as $case) {
    $ring = (new Anyring\Ring($case['nodes'], $case['scheme'], $case['options']))->withDown($case['down']);
    $singly = array_map($ring->get(...), $case['keys']);
    $ring->getMany($case['keys']) === $singly or throw new Exception("$case[title]: getMany differs");
    $answers[] = $case['replicas']
        ? array_map(fn ($key) => $ring->replicas($key, $case['replicas']), $case['keys'])
        : array_map(fn ($name) => (array) $name, $singly);
}
echo json_encode($answers);
