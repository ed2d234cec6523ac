#!/usr/bin/env node
// The `anyring` command. Node's defaults suit it: SIGINT ends the process, and SIGPIPE is ignored.
'use strict';

const { addon } = require('./addon');

process.exitCode = addon.command(process.argv.slice(2));
