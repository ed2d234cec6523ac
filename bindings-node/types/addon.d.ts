declare namespace _exports {
    export { Handle, Texts, ShortKey, Addon };
}
declare namespace _exports {
    namespace addon {
        let setHelpers: (helpers: Record<string, (value: unknown, most: number) => unknown>) => void;
        let shown: (value: unknown) => string;
        let count: (what: string, value: unknown) => number;
        let optionTexts: (options: unknown) => Texts;
        let hidePassword: (name: string) => string;
        let build: (scheme: unknown, nodes: unknown, options: unknown) => Handle;
        let parse: (scheme: unknown, list: string, options: unknown) => Handle;
        let fromJson: (json: string) => Handle;
        let withDown: (ring: Handle, names: unknown) => Handle;
        let withRemoved: (ring: Handle, names: unknown) => Handle;
        let withAdded: (ring: Handle, nodes: unknown) => Handle;
        let withWeight: (ring: Handle, name: unknown, weight: unknown) => Handle;
        let toJson: (ring: Handle) => string;
        let fingerprint: (ring: Handle) => string;
        let scheme: (ring: Handle) => string;
        let down: (ring: Handle) => number[];
        let joinedNames: (ring: Handle) => string;
        let nodeCount: (ring: Handle) => number;
        let nodeName: (ring: Handle, index: number) => string;
        let contains: (ring: Handle, name: string) => boolean;
        let indicesIn: (ring: Handle, other: Handle, out: Uint32Array) => void;
        let equal: (ring: Handle, other: Handle) => boolean;
        let takesIntegers: (ring: Handle) => boolean;
        let integerKey: (ring: Handle, integer: number | bigint) => number[];
        let get: (ring: Handle, key: ShortKey) => number;
        let getInteger: (ring: Handle, key: number) => number;
        let getPacked: (ring: Handle, data: Uint8Array, offsets: Uint32Array, count: number, out: Uint32Array) => void;
        let getIntegers: (ring: Handle, keys: Float64Array, count: number, out: Uint32Array) => void;
        let replicas: (ring: Handle, key: ShortKey, n: unknown, out: Uint32Array) => number;
        let shares: (ring: Handle, out: Float64Array) => void;
        let diffJson: (old: Handle, next: Handle) => string;
        let movedRangesJson: (old: Handle, next: Handle) => string;
        let schemesJson: () => string;
        let command: (words: string[]) => number;
        let identify: (observed: [Uint8Array, boolean, unknown][], nodes: unknown, otherNames: unknown[][]) => [string, Handle[]];
        let preferenceList: (ring: Handle, key: ShortKey, n: unknown, out: Uint32Array) => number;
        let treePath: (ring: Handle, key: ShortKey, arity: unknown, leaf: unknown) => [number, number][];
        let assign: (ring: Handle, keys: Uint8Array[], factor: unknown, out: Uint32Array) => void;
        let balancerNew: (ring: Handle, factor: unknown) => Handle;
        let balancerAcquire: (balancer: Handle, key: ShortKey) => Handle;
        let leaseNode: (lease: Handle) => string | null;
        let balancerSetRing: (balancer: Handle, ring: Handle) => void;
        let balancerLoadsJson: (balancer: Handle) => string;
        let leaseRelease: (lease: Handle) => void;
        let flowTableNew: (ring: Handle, capacity: unknown) => Handle;
        let flowTableGet: (table: Handle, key: ShortKey) => number;
        let flowTableForget: (table: Handle, key: ShortKey) => void;
        let flowTableSetRing: (table: Handle, ring: Handle) => void;
        let flowTableCount: (table: Handle) => number;
        let chordNew: (ids: unknown, bits: unknown) => Handle;
        let chordSuccessor: (chord: Handle, key: unknown) => bigint;
        let chordFingers: (chord: Handle, node: unknown) => bigint[];
        let chordRoute: (chord: Handle, start: unknown, key: unknown) => bigint[];
        let codecNew: (writer: string, options: Texts) => Handle;
        let requireMemory: (bytes: number) => void;
        let codecDecode: (codec: Handle, data: Uint8Array, flags: number, room: Buffer) => Buffer | null;
        let codecEncode: (codec: Handle, tape: Buffer, text: Buffer) => Buffer | null;
        let redisValues: (words: string[], inReply: boolean) => [first: number, end: number, step: number];
        let sessionsVerbs: () => Record<string, number>;
        let sessionsNew: (handler: string, path: string, ini: Texts, options: object) => [client: Handle, codec: Handle];
        let sessionsSubmit: (engine: Handle, verb: number, id: Uint8Array, data: Uint8Array, flags: number, ticket: number) => number;
    }
}
export = _exports;
/**
 * An opaque value of the addon's.
 */
type Handle = {
    readonly handle: unique symbol;
};
type Texts = [name: string, value: string][];
/**
 * A string has at most 256 code units.
 */
type ShortKey = string | Uint8Array;
/**
 * An argument of type `unknown` is the user's, and the addon checks it.
 */
type Addon = {
    setHelpers: (helpers: Record<string, (value: unknown, most: number) => unknown>) => void;
    shown: (value: unknown) => string;
    count: (what: string, value: unknown) => number;
    optionTexts: (options: unknown) => Texts;
    hidePassword: (name: string) => string;
    build: (scheme: unknown, nodes: unknown, options: unknown) => Handle;
    parse: (scheme: unknown, list: string, options: unknown) => Handle;
    fromJson: (json: string) => Handle;
    withDown: (ring: Handle, names: unknown) => Handle;
    withRemoved: (ring: Handle, names: unknown) => Handle;
    withAdded: (ring: Handle, nodes: unknown) => Handle;
    withWeight: (ring: Handle, name: unknown, weight: unknown) => Handle;
    toJson: (ring: Handle) => string;
    fingerprint: (ring: Handle) => string;
    scheme: (ring: Handle) => string;
    down: (ring: Handle) => number[];
    joinedNames: (ring: Handle) => string;
    nodeCount: (ring: Handle) => number;
    nodeName: (ring: Handle, index: number) => string;
    contains: (ring: Handle, name: string) => boolean;
    indicesIn: (ring: Handle, other: Handle, out: Uint32Array) => void;
    equal: (ring: Handle, other: Handle) => boolean;
    takesIntegers: (ring: Handle) => boolean;
    integerKey: (ring: Handle, integer: number | bigint) => number[];
    get: (ring: Handle, key: ShortKey) => number;
    getInteger: (ring: Handle, key: number) => number;
    getPacked: (ring: Handle, data: Uint8Array, offsets: Uint32Array, count: number, out: Uint32Array) => void;
    getIntegers: (ring: Handle, keys: Float64Array, count: number, out: Uint32Array) => void;
    replicas: (ring: Handle, key: ShortKey, n: unknown, out: Uint32Array) => number;
    shares: (ring: Handle, out: Float64Array) => void;
    diffJson: (old: Handle, next: Handle) => string;
    movedRangesJson: (old: Handle, next: Handle) => string;
    schemesJson: () => string;
    command: (words: string[]) => number;
    identify: (observed: [Uint8Array, boolean, unknown][], nodes: unknown, otherNames: unknown[][]) => [string, Handle[]];
    preferenceList: (ring: Handle, key: ShortKey, n: unknown, out: Uint32Array) => number;
    treePath: (ring: Handle, key: ShortKey, arity: unknown, leaf: unknown) => [number, number][];
    assign: (ring: Handle, keys: Uint8Array[], factor: unknown, out: Uint32Array) => void;
    balancerNew: (ring: Handle, factor: unknown) => Handle;
    balancerAcquire: (balancer: Handle, key: ShortKey) => Handle;
    leaseNode: (lease: Handle) => string | null;
    balancerSetRing: (balancer: Handle, ring: Handle) => void;
    balancerLoadsJson: (balancer: Handle) => string;
    leaseRelease: (lease: Handle) => void;
    flowTableNew: (ring: Handle, capacity: unknown) => Handle;
    flowTableGet: (table: Handle, key: ShortKey) => number;
    flowTableForget: (table: Handle, key: ShortKey) => void;
    flowTableSetRing: (table: Handle, ring: Handle) => void;
    flowTableCount: (table: Handle) => number;
    chordNew: (ids: unknown, bits: unknown) => Handle;
    chordSuccessor: (chord: Handle, key: unknown) => bigint;
    chordFingers: (chord: Handle, node: unknown) => bigint[];
    chordRoute: (chord: Handle, start: unknown, key: unknown) => bigint[];
    codecNew: (writer: string, options: Texts) => Handle;
    requireMemory: (bytes: number) => void;
    codecDecode: (codec: Handle, data: Uint8Array, flags: number, room: Buffer) => Buffer | null;
    codecEncode: (codec: Handle, tape: Buffer, text: Buffer) => Buffer | null;
    redisValues: (words: string[], inReply: boolean) => [first: number, end: number, step: number];
    sessionsVerbs: () => Record<string, number>;
    sessionsNew: (handler: string, path: string, ini: Texts, options: object) => [client: Handle, codec: Handle];
    sessionsSubmit: (engine: Handle, verb: number, id: Uint8Array, data: Uint8Array, flags: number, ticket: number) => number;
};
