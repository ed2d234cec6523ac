/**
 * Times are in seconds.
 */
export type Settings = {
    protocol: number;
    failover?: boolean | undefined;
    prefix?: string | undefined;
    timeout?: number | undefined;
    connectTimeout?: number | undefined;
    idleTimeout?: number | undefined;
    /**
     * To one server.
     */
    maxConnections?: number | undefined;
    deadTime?: number | undefined;
    /**
     * How often a server may be found dead before it is down.
     */
    retryAttempts?: number | undefined;
    /**
     * How long it is left alone after each of those times.
     */
    retryTime?: number | undefined;
    username?: string | undefined;
    password?: string | undefined;
};
export type Native = {
    engineConstants: () => Record<string, number>;
    engineOrders: (engine: Handle, page: Buffer, start: number, newPage: (size: number) => Buffer) => number;
    engineOpened: (engine: Handle, connection: number) => void;
    engineReceived: (engine: Handle, connection: number, bytes: Buffer, length: number) => void;
    engineStalled: (engine: Handle, connection: number, isStalled: boolean) => void;
    engineFailed: (engine: Handle, connection: number, errno: number, why: string) => void;
    engineTick: (engine: Handle) => void;
    engineClose: (engine: Handle) => void;
    memcachedConstants: () => Record<string, number>;
    memcachedNew: (ring: Handle, settings: Settings) => Handle;
    memcachedEngine: (client: Handle, reader?: number) => Handle;
    memcachedSetServers: (client: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean) => void;
    memcachedSetLogin: (client: Handle, name: string, username: string, password: string) => void;
    memcachedRouter: (client: Handle) => Handle;
    memcachedRing: (client: Handle) => Handle;
    memcachedVersion: (client: Handle) => number;
    memcachedMembers: (client: Handle) => [id: number, name: string][];
    memcachedHealth: (client: Handle, server: number) => [boolean, number, number];
    memcachedStoredKey: (client: Handle, key: string) => string;
    memcachedAddressOf: (client: Handle, key: Uint8Array, defaultPort: number) => [host: string, port: number | null] | null;
    memcachedSubmit: (engine: Handle, requests: Buffer, length: number, ids: Uint32Array, lastValue?: Uint8Array) => string[] | null;
};
export namespace native {
    let engineConstants: () => Record<string, number>;
    let engineOrders: (engine: Handle, page: Buffer, start: number, newPage: (size: number) => Buffer) => number;
    let engineOpened: (engine: Handle, connection: number) => void;
    let engineReceived: (engine: Handle, connection: number, bytes: Buffer, length: number) => void;
    let engineStalled: (engine: Handle, connection: number, isStalled: boolean) => void;
    let engineFailed: (engine: Handle, connection: number, errno: number, why: string) => void;
    let engineTick: (engine: Handle) => void;
    let engineClose: (engine: Handle) => void;
    let memcachedConstants: () => Record<string, number>;
    let memcachedNew: (ring: Handle, settings: Settings) => Handle;
    let memcachedEngine: (client: Handle, reader?: number) => Handle;
    let memcachedSetServers: (client: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean) => void;
    let memcachedSetLogin: (client: Handle, name: string, username: string, password: string) => void;
    let memcachedRouter: (client: Handle) => Handle;
    let memcachedRing: (client: Handle) => Handle;
    let memcachedVersion: (client: Handle) => number;
    let memcachedMembers: (client: Handle) => [id: number, name: string][];
    let memcachedHealth: (client: Handle, server: number) => [boolean, number, number];
    let memcachedStoredKey: (client: Handle, key: string) => string;
    let memcachedAddressOf: (client: Handle, key: Uint8Array, defaultPort: number) => [host: string, port: number | null] | null;
    let memcachedSubmit: (engine: Handle, requests: Buffer, length: number, ids: Uint32Array, lastValue?: Uint8Array) => string[] | null;
}
export const constants: {
    [x: string]: number;
};
import type { Handle } from '../../addon';
