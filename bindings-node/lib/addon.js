// Loads the native addon, and says what it exports.
'use strict';

const fs = require('node:fs');

/** @typedef {{ readonly handle: unique symbol }} Handle An opaque value of the addon's. */
/** @typedef {[name: string, value: string][]} Texts */
/** @typedef {string | Uint8Array} ShortKey A string has at most 256 code units. */

/**
 * An argument of type `unknown` is the user's, and the addon checks it.
 * @typedef {object} Addon
 * @property {(helpers: Record<string, (value: unknown, most: number) => unknown>) => void} setHelpers
 * @property {(value: unknown) => string} shown
 * @property {(what: string, value: unknown) => number} count
 * @property {(options: unknown) => Texts} optionTexts
 * @property {(name: string) => string} hidePassword
 * @property {(scheme: unknown, nodes: unknown, options: unknown) => Handle} build
 * @property {(scheme: unknown, list: string, options: unknown) => Handle} parse
 * @property {(json: string) => Handle} fromJson
 * @property {(ring: Handle, names: unknown) => Handle} withDown
 * @property {(ring: Handle, names: unknown) => Handle} withRemoved
 * @property {(ring: Handle, nodes: unknown) => Handle} withAdded
 * @property {(ring: Handle, name: unknown, weight: unknown) => Handle} withWeight
 * @property {(ring: Handle) => string} toJson
 * @property {(ring: Handle) => string} fingerprint
 * @property {(ring: Handle) => string} scheme
 * @property {(ring: Handle) => number[]} down
 * @property {(ring: Handle) => string} joinedNames
 * @property {(ring: Handle) => number} nodeCount
 * @property {(ring: Handle, index: number) => string} nodeName
 * @property {(ring: Handle, name: string) => boolean} contains
 * @property {(ring: Handle, other: Handle, out: Uint32Array) => void} indicesIn
 * @property {(ring: Handle, other: Handle) => boolean} equal
 * @property {(ring: Handle) => boolean} takesIntegers
 * @property {(ring: Handle, integer: number | bigint) => number[]} integerKey
 * @property {(ring: Handle, key: ShortKey) => number} get
 * @property {(ring: Handle, key: number) => number} getInteger
 * @property {(ring: Handle, data: Uint8Array, offsets: Uint32Array, count: number, out: Uint32Array) => void} getPacked
 * @property {(ring: Handle, keys: Float64Array, count: number, out: Uint32Array) => void} getIntegers
 * @property {(ring: Handle, key: ShortKey, n: unknown, out: Uint32Array) => number} replicas
 * @property {(ring: Handle, out: Float64Array) => void} shares
 * @property {(old: Handle, next: Handle) => string} diffJson
 * @property {(old: Handle, next: Handle) => string} movedRangesJson
 * @property {() => string} schemesJson
 * @property {(words: string[]) => number} command
 * @property {(observed: [Uint8Array, boolean, unknown][], nodes: unknown, otherNames: unknown[][]) => [string, Handle[]]} identify
 * @property {(ring: Handle, key: ShortKey, n: unknown, out: Uint32Array) => number} preferenceList
 * @property {(ring: Handle, key: ShortKey, arity: unknown, leaf: unknown) => [number, number][]} treePath
 * @property {(ring: Handle, keys: Uint8Array[], factor: unknown, out: Uint32Array) => void} assign
 * @property {(ring: Handle, factor: unknown) => Handle} balancerNew
 * @property {(balancer: Handle, key: ShortKey) => Handle} balancerAcquire
 * @property {(lease: Handle) => string | null} leaseNode
 * @property {(balancer: Handle, ring: Handle) => void} balancerSetRing
 * @property {(balancer: Handle) => string} balancerLoadsJson
 * @property {(lease: Handle) => void} leaseRelease
 * @property {(ring: Handle, capacity: unknown) => Handle} flowTableNew
 * @property {(table: Handle, key: ShortKey) => number} flowTableGet
 * @property {(table: Handle, key: ShortKey) => void} flowTableForget
 * @property {(table: Handle, ring: Handle) => void} flowTableSetRing
 * @property {(table: Handle) => number} flowTableCount
 * @property {(ids: unknown, bits: unknown) => Handle} chordNew
 * @property {(chord: Handle, key: unknown) => bigint} chordSuccessor
 * @property {(chord: Handle, node: unknown) => bigint[]} chordFingers
 * @property {(chord: Handle, start: unknown, key: unknown) => bigint[]} chordRoute
 * @property {(writer: string, options: Texts) => Handle} codecNew
 * @property {(bytes: number) => void} requireMemory
 * @property {(codec: Handle, data: Uint8Array, flags: number, room: Buffer) => Buffer | null} codecDecode
 * @property {(codec: Handle, tape: Buffer, text: Buffer) => Buffer | null} codecEncode
 * @property {(words: string[], inReply: boolean) => [first: number, end: number, step: number]} redisValues
 * @property {() => Record<string, number>} sessionsVerbs
 * @property {(handler: string, path: string, ini: Texts, options: object) => [client: Handle, codec: Handle]} sessionsNew
 * @property {(engine: Handle, verb: number, id: Uint8Array, data: Uint8Array, flags: number, ticket: number) => number} sessionsSubmit
 */

/** This platform, as the addons in the npm package are named. */
function platform() {
  const maps = '/proc/self/maps';
  const isMusl = fs.existsSync(maps) && fs.readFileSync(maps, 'latin1').includes('/ld-musl-');
  return `${process.platform}-${process.arch}${isMusl ? '-musl' : ''}`;
}

/** An addon that was compiled here comes before the package's. @returns {Addon} */
function load() {
  const errors = [];
  for (const suffix of ['', `.${platform()}`]) {
    try {
      // A bundler finds the addons by this pattern, so it must stay within the call.
      return require(`../anyring${suffix}.node`);
    } catch (error) {
      errors.push(error);
    }
  }
  throw new Error(
    `anyring's native addon is missing, or was not built for ${platform()}. ` +
      'Install the tarball that `make dist` builds for this platform. Or install Rust, then ' +
      'install anyring from its git repository without --ignore-scripts (in a clone, run `npm run prepare`). ' +
      'A bundle needs the .node files that its bundler wrote beside it.',
    { cause: new AggregateError(errors, 'no addon could be loaded') },
  );
}

module.exports = { addon: load() };
