/** @import { Ring } from '../../ring' */
/** @import { Host, Source } from '../following/follower' */
/** @import { DriverOptions } from './driver' */
/** @import { Settings } from './native' */
export class Client {
    /**
     * @param {Ring} list The servers, whose names the scheme may respell.
     * @param {Settings} settings
     * @param {DriverOptions} options
     * @param {number} [reader] For a client that must not be given every value.
     */
    constructor(list: Ring, settings: Settings, options: DriverOptions, reader?: number);
    requests: Requests;
    router: import("../../addon").Handle;
    get ring(): Ring;
    /** Each server's name, by its id. */
    members(): Map<number, string>;
    health(): Map<string, {
        up: boolean;
        failures: number;
        hints: number;
    }>;
    /** @param {Ring} ring @param {boolean} isList @param {Ring | undefined} previous @param {boolean} wasList */
    setServers(ring: Ring, isList: boolean, previous: Ring | undefined, wasList: boolean): void;
    /** From now on the source lists the servers. @param {Source} source @param {Pick<Host, 'adopt' | 'log'>} host */
    follow(source: Source, host: Pick<Host, "adopt" | "log">): void;
    stopFollowing(): void;
    /** @param {string} name @param {string} username @param {string} password */
    setLogin(name: string, username: string, password: string): void;
    /** The key as its server has it. @param {string} key */
    storedKey(key: string): string;
    /** Closes each connection once its calls have ended. A later call opens others. */
    close(): void;
    #private;
}
import { Requests } from "./requests";
import type { Ring } from '../../ring';
import type { Source } from '../following/follower';
import type { Host } from '../following/follower';
import type { Settings } from './native';
import type { DriverOptions } from './driver';
