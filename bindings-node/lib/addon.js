// Loads the native addon, and says what it exports.
'use strict';

const path = require('node:path');

/** @typedef {{ readonly handle: unique symbol }} Handle An opaque value of the addon's. */
/** @typedef {[name: string, value: string][]} Texts */
/** @typedef {[name: string, weight: number, fields: Texts]} NodeEntry */

/**
 * @typedef {object} Addon
 * @property {(scheme: string, nodes: NodeEntry[], options: Texts) => Handle} build
 * @property {(scheme: string, list: string, options: Texts) => Handle} parse
 * @property {(json: string) => Handle} fromJson
 * @property {(ring: Handle, names: string[]) => Handle} withDown
 * @property {(ring: Handle, names: string[]) => Handle} withRemoved
 * @property {(ring: Handle, nodes: NodeEntry[]) => Handle} withAdded
 * @property {(ring: Handle, name: string, weight: number) => Handle} withWeight
 * @property {(ring: Handle) => string} toJson
 * @property {(ring: Handle) => string} fingerprint
 * @property {(ring: Handle) => string[]} names
 * @property {(ring: Handle, other: Handle) => boolean} equal
 * @property {(ring: Handle) => boolean} takesIntegers
 * @property {(ring: Handle, integer: bigint) => number[] | null} integerKey
 * @property {(ring: Handle, key: string) => number} getShortText
 * @property {(ring: Handle, key: Uint8Array) => number} getBytes
 * @property {(ring: Handle, key: number) => number} getInteger
 * @property {(ring: Handle, data: Uint8Array, offsets: Uint32Array, out: Uint32Array) => void} getPacked
 * @property {(ring: Handle, key: Uint8Array, wanted: number) => number[]} replicas
 * @property {(ring: Handle) => number[]} shares
 * @property {(old: Handle, next: Handle) => string} diffJson
 * @property {(old: Handle, next: Handle) => string} movedRangesJson
 * @property {() => string} schemesJson
 * @property {(observed: [Uint8Array, boolean, string][], nodes: NodeEntry[], otherNames: Texts) => string} identifyJson
 * @property {(ring: Handle, key: Uint8Array, wanted: number) => [number, number][]} preferenceList
 * @property {(ring: Handle, key: Uint8Array, arity: number, leaf: bigint) => [number, number][]} treePath
 * @property {(ring: Handle, keys: Uint8Array[], factor: number) => number[]} assign
 * @property {(ring: Handle, factor: number) => Handle} balancerNew
 * @property {(balancer: Handle, key: Uint8Array) => [Handle, string | null]} balancerAcquire
 * @property {(balancer: Handle, ring: Handle) => void} balancerSetRing
 * @property {(balancer: Handle) => string} balancerLoadsJson
 * @property {(lease: Handle) => void} leaseRelease
 * @property {(ring: Handle, capacity: number) => Handle} flowTableNew
 * @property {(table: Handle, key: Uint8Array) => number} flowTableGet
 * @property {(table: Handle, key: Uint8Array) => void} flowTableForget
 * @property {(table: Handle, ring: Handle) => void} flowTableSetRing
 * @property {(table: Handle) => number} flowTableCount
 * @property {(ids: bigint[], bits: number) => Handle} chordNew
 * @property {(chord: Handle, key: bigint) => bigint} chordSuccessor
 * @property {(chord: Handle, node: bigint) => bigint[]} chordFingers
 * @property {(chord: Handle, start: bigint, key: bigint) => bigint[]} chordRoute
 * @property {(writer: string, options: Texts) => Handle} codecNew
 * @property {(codec: Handle, data: Uint8Array, flags: number, room: Buffer) => Buffer | null} codecDecode
 * @property {(codec: Handle, tape: Buffer, text: Buffer) => Buffer | null} codecEncode
 * @property {(data: Uint8Array, flags: number) => string | null} npmMemcachedObstacle
 */

/** @returns {Addon} */
function load() {
  const file = path.join(__dirname, '..', 'anyring.node');
  try {
    return require(file);
  } catch (cause) {
    throw new Error(
      `anyring's native addon is missing, or was not built for ${process.platform} ${process.arch}: ${file}. ` +
        'Install the tarball that `make dist` builds for this platform. Or install Rust, then ' +
        'install anyring from its git repository without --ignore-scripts (in a clone, run `npm run prepare`).',
      { cause },
    );
  }
}

module.exports = { addon: load() };
