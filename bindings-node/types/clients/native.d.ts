/**
 * It is text if it is UTF-8.
 */
export type StoredKey = string | Buffer;
export type Settings = {
    protocol: number;
    failover?: boolean;
    prefix?: string;
    hashTag?: string;
    timeout?: number;
    deadTime?: number;
};
export type Step = [action: number, server: number, parts: number[], keys: any[], isTentative: boolean, delay: number];
export type Native = {
    routerConstants: () => Record<string, number>;
    routerNew: (ring: Handle, adapt: boolean, settings: Settings) => Handle;
    routerSetServers: (router: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean, now: number) => void;
    routerRing: (router: Handle) => Handle;
    routerVersion: (router: Handle) => number;
    routerTimeout: (router: Handle, ofProbe: boolean) => number;
    routerMembers: (router: Handle) => number[];
    routerName: (router: Handle, server: number, masked: boolean) => string;
    routerHealth: (router: Handle, server: number) => [boolean, number, number];
    routerRoute: (router: Handle, key: string | Uint8Array) => number | [number, StoredKey] | null;
    routerNextEvent: (router: Handle) => [event: number, server: number] | null;
    routerRepairDelay: (router: Handle, server: number) => number | null;
    callNew: (router: Handle, atomic: boolean, blocks: boolean) => Handle;
    callAdd: (call: Handle, effect: number, keys: (string | Uint8Array)[], together: boolean, servers: number[]) => void;
    callNewRepair: (router: Handle, server: number) => Handle;
    callResume: (call: Handle, server: number) => void;
    callNext: (call: Handle, now: number) => Step | null;
    callMissed: (call: Handle, server: number, positions: number[]) => void;
    callAnswer: (call: Handle, server: number, replies: StoredKey[]) => boolean;
    callReport: (call: Handle, server: number, outcome: number, now: number) => void;
    callFailures: (call: Handle) => [part: number, reason: number, server: number | null][];
    callMessage: (call: Handle, part: number) => string;
    address: (name: string, defaultPort: number) => [host: string, port: number | null];
    redisEndpointJson: (name: string) => string;
    memcachedEffect: (command: string) => number;
    memcachedReplyLine: (command: string, line: string) => number;
    redisPlan: (words: StoredKey[], isCache: boolean, info: StoredKey[]) => [number, number, number, number, number[], number, number, boolean, boolean, string];
};
export namespace native {
    let routerConstants: () => Record<string, number>;
    let routerNew: (ring: Handle, adapt: boolean, settings: Settings) => Handle;
    let routerSetServers: (router: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean, now: number) => void;
    let routerRing: (router: Handle) => Handle;
    let routerVersion: (router: Handle) => number;
    let routerTimeout: (router: Handle, ofProbe: boolean) => number;
    let routerMembers: (router: Handle) => number[];
    let routerName: (router: Handle, server: number, masked: boolean) => string;
    let routerHealth: (router: Handle, server: number) => [boolean, number, number];
    let routerRoute: (router: Handle, key: string | Uint8Array) => number | [number, StoredKey] | null;
    let routerNextEvent: (router: Handle) => [event: number, server: number] | null;
    let routerRepairDelay: (router: Handle, server: number) => number | null;
    let callNew: (router: Handle, atomic: boolean, blocks: boolean) => Handle;
    let callAdd: (call: Handle, effect: number, keys: (string | Uint8Array)[], together: boolean, servers: number[]) => void;
    let callNewRepair: (router: Handle, server: number) => Handle;
    let callResume: (call: Handle, server: number) => void;
    let callNext: (call: Handle, now: number) => Step | null;
    let callMissed: (call: Handle, server: number, positions: number[]) => void;
    let callAnswer: (call: Handle, server: number, replies: StoredKey[]) => boolean;
    let callReport: (call: Handle, server: number, outcome: number, now: number) => void;
    let callFailures: (call: Handle) => [part: number, reason: number, server: number | null][];
    let callMessage: (call: Handle, part: number) => string;
    let address: (name: string, defaultPort: number) => [host: string, port: number | null];
    let redisEndpointJson: (name: string) => string;
    let memcachedEffect: (command: string) => number;
    let memcachedReplyLine: (command: string, line: string) => number;
    let redisPlan: (words: StoredKey[], isCache: boolean, info: StoredKey[]) => [number, number, number, number, number[], number, number, boolean, boolean, string];
}
export const constants: Record<string, number>;
import type { Handle } from '../addon';
