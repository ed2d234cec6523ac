// Consistent hashing that puts a key on the same server as the system you already run.
'use strict';

const { identify } = require('./identify');
const { NO_NODE, Ring } = require('./ring');
const { Balancer, Chord, FlowTable, Lease } = require('./routing');
const { schemes } = require('./schemes');

/** @typedef {import('./arguments').Node} Node */
/** @typedef {import('./arguments').Nodes} Nodes */
/** @typedef {import('./arguments').Options} Options */
/** @typedef {import('./diff').Diff} Diff */
/** @typedef {import('./identify').Candidate} Candidate */
/** @typedef {import('./identify').Identification} Identification */
/** @typedef {import('./keys').Key} Key */
/** @typedef {import('./schemes').Scheme} Scheme */

module.exports = { Balancer, Chord, FlowTable, Lease, NO_NODE, Ring, identify, schemes };
