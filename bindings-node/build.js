// Compiles the addon and puts it where lib/addon.js loads it. Extra arguments go to Cargo.
'use strict';

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const command = ['build', '--release', '--locked', '--package', 'anyring-node'];
const cargo = spawnSync(
  'cargo',
  [...command, '--message-format=json-render-diagnostics', ...process.argv.slice(2)],
  { cwd: __dirname, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], maxBuffer: Infinity },
);
if (cargo.error) {
  console.error(`Building anyring from source needs Rust's cargo on PATH: ${cargo.error.message}`);
}
if (cargo.status !== 0) process.exit(1);

const messages = cargo.stdout
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const { filenames } = messages.findLast((message) => message.target?.name === 'anyring_node');
const addon = path.join(__dirname, 'anyring.node');
// Writing over a file that a running process has mapped would crash that process.
fs.copyFileSync(filenames[0], `${addon}.new`);
fs.renameSync(`${addon}.new`, addon);
