<?php
// For opcache.preload. In a web request, PHP lets only preloaded code use FFI.

require __DIR__ . '/Ring.php';
