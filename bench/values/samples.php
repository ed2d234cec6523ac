<?php
// Prints, as JSON, what PHP's serialize() makes of each sample.

mt_srand(1);

function word(int $length): string
{
    return implode(array_map(fn (): string => chr(mt_rand(97, 122)), range(1, $length)));
}

function record(int $id): array
{
    return [
        'id' => $id,
        'name' => ucfirst(word(5)) . ($id % 4 ? ' ' : ' Zoë ') . ucfirst(word(7)),
        'email' => word(8) . '@example.com',
        'active' => $id % 3 > 0,
        'score' => mt_rand(0, 9999) / 100.0,
        'tags' => [word(4), word(6)],
        'seen' => 1700000000 + mt_rand(0, 9999999),
        'city' => word(9),
        'note' => null,
    ];
}

echo json_encode(array_map('serialize', [
    '1 record' => record(1),
    '200 records' => array_map('record', range(1, 200)),
    '20,000 records' => array_map('record', range(1, 20000)),
]), JSON_THROW_ON_ERROR);
