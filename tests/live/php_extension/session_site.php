<?php

// A page that does one thing to a session, under the settings that it is given.

foreach (json_decode($_GET['ini'], true) as $name => $value) {
    ini_set($name, (string) $value);
}
$warnings = [];
set_error_handler(function ($level, $text) use (&$warnings) { $warnings[] = $text; });
session_id($_GET['id']);
$value = session_start(['use_cookies' => false]) ? eval($_GET['code']) : 'not started';
$id = session_id();
session_write_close();
echo json_encode(['value' => $value, 'id' => $id, 'warnings' => $warnings]);
