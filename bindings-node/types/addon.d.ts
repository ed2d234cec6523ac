declare namespace _exports {
    export { Handle, Texts, NodeEntry, Addon };
}
declare namespace _exports {
    namespace addon {
        let build: (scheme: string, nodes: NodeEntry[], options: Texts) => Handle;
        let parse: (scheme: string, list: string, options: Texts) => Handle;
        let fromJson: (json: string) => Handle;
        let withDown: (ring: Handle, names: string[]) => Handle;
        let withRemoved: (ring: Handle, names: string[]) => Handle;
        let withAdded: (ring: Handle, nodes: NodeEntry[]) => Handle;
        let withWeight: (ring: Handle, name: string, weight: number) => Handle;
        let toJson: (ring: Handle) => string;
        let fingerprint: (ring: Handle) => string;
        let names: (ring: Handle) => string[];
        let equal: (ring: Handle, other: Handle) => boolean;
        let takesIntegers: (ring: Handle) => boolean;
        let integerKey: (ring: Handle, integer: bigint) => number[] | null;
        let getShortText: (ring: Handle, key: string) => number;
        let getBytes: (ring: Handle, key: Uint8Array) => number;
        let getInteger: (ring: Handle, key: number) => number;
        let getPacked: (ring: Handle, data: Uint8Array, offsets: Uint32Array, out: Uint32Array) => void;
        let replicas: (ring: Handle, key: Uint8Array, wanted: number) => number[];
        let shares: (ring: Handle) => number[];
        let diffJson: (old: Handle, next: Handle) => string;
        let movedRangesJson: (old: Handle, next: Handle) => string;
        let schemesJson: () => string;
        let identifyJson: (observed: [Uint8Array, boolean, string][], nodes: NodeEntry[], otherNames: Texts) => string;
        let preferenceList: (ring: Handle, key: Uint8Array, wanted: number) => [number, number][];
        let treePath: (ring: Handle, key: Uint8Array, arity: number, leaf: bigint) => [number, number][];
        let assign: (ring: Handle, keys: Uint8Array[], factor: number) => number[];
        let balancerNew: (ring: Handle, factor: number) => Handle;
        let balancerAcquire: (balancer: Handle, key: Uint8Array) => [Handle, string | null];
        let balancerSetRing: (balancer: Handle, ring: Handle) => void;
        let balancerLoadsJson: (balancer: Handle) => string;
        let leaseRelease: (lease: Handle) => void;
        let flowTableNew: (ring: Handle, capacity: number) => Handle;
        let flowTableGet: (table: Handle, key: Uint8Array) => number;
        let flowTableForget: (table: Handle, key: Uint8Array) => void;
        let flowTableSetRing: (table: Handle, ring: Handle) => void;
        let flowTableCount: (table: Handle) => number;
        let chordNew: (ids: bigint[], bits: number) => Handle;
        let chordSuccessor: (chord: Handle, key: bigint) => bigint;
        let chordFingers: (chord: Handle, node: bigint) => bigint[];
        let chordRoute: (chord: Handle, start: bigint, key: bigint) => bigint[];
        let codecNew: (writer: string, options: Texts) => Handle;
        let codecDecode: (codec: Handle, data: Uint8Array, flags: number, room: Buffer) => Buffer | null;
        let codecEncode: (codec: Handle, tape: Buffer, text: Buffer) => Buffer | null;
        let npmMemcachedObstacle: (data: Uint8Array, flags: number) => string | null;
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
type NodeEntry = [name: string, weight: number, fields: Texts];
type Addon = {
    build: (scheme: string, nodes: NodeEntry[], options: Texts) => Handle;
    parse: (scheme: string, list: string, options: Texts) => Handle;
    fromJson: (json: string) => Handle;
    withDown: (ring: Handle, names: string[]) => Handle;
    withRemoved: (ring: Handle, names: string[]) => Handle;
    withAdded: (ring: Handle, nodes: NodeEntry[]) => Handle;
    withWeight: (ring: Handle, name: string, weight: number) => Handle;
    toJson: (ring: Handle) => string;
    fingerprint: (ring: Handle) => string;
    names: (ring: Handle) => string[];
    equal: (ring: Handle, other: Handle) => boolean;
    takesIntegers: (ring: Handle) => boolean;
    integerKey: (ring: Handle, integer: bigint) => number[] | null;
    getShortText: (ring: Handle, key: string) => number;
    getBytes: (ring: Handle, key: Uint8Array) => number;
    getInteger: (ring: Handle, key: number) => number;
    getPacked: (ring: Handle, data: Uint8Array, offsets: Uint32Array, out: Uint32Array) => void;
    replicas: (ring: Handle, key: Uint8Array, wanted: number) => number[];
    shares: (ring: Handle) => number[];
    diffJson: (old: Handle, next: Handle) => string;
    movedRangesJson: (old: Handle, next: Handle) => string;
    schemesJson: () => string;
    identifyJson: (observed: [Uint8Array, boolean, string][], nodes: NodeEntry[], otherNames: Texts) => string;
    preferenceList: (ring: Handle, key: Uint8Array, wanted: number) => [number, number][];
    treePath: (ring: Handle, key: Uint8Array, arity: number, leaf: bigint) => [number, number][];
    assign: (ring: Handle, keys: Uint8Array[], factor: number) => number[];
    balancerNew: (ring: Handle, factor: number) => Handle;
    balancerAcquire: (balancer: Handle, key: Uint8Array) => [Handle, string | null];
    balancerSetRing: (balancer: Handle, ring: Handle) => void;
    balancerLoadsJson: (balancer: Handle) => string;
    leaseRelease: (lease: Handle) => void;
    flowTableNew: (ring: Handle, capacity: number) => Handle;
    flowTableGet: (table: Handle, key: Uint8Array) => number;
    flowTableForget: (table: Handle, key: Uint8Array) => void;
    flowTableSetRing: (table: Handle, ring: Handle) => void;
    flowTableCount: (table: Handle) => number;
    chordNew: (ids: bigint[], bits: number) => Handle;
    chordSuccessor: (chord: Handle, key: bigint) => bigint;
    chordFingers: (chord: Handle, node: bigint) => bigint[];
    chordRoute: (chord: Handle, start: bigint, key: bigint) => bigint[];
    codecNew: (writer: string, options: Texts) => Handle;
    codecDecode: (codec: Handle, data: Uint8Array, flags: number, room: Buffer) => Buffer | null;
    codecEncode: (codec: Handle, tape: Buffer, text: Buffer) => Buffer | null;
    npmMemcachedObstacle: (data: Uint8Array, flags: number) => string | null;
};
