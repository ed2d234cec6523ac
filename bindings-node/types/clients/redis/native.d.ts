export type Words = (string | Buffer)[];
/**
 * A position in the caller's command, text, or bytes.
 */
export type Word = number | string | number[];
/**
 * A `blockTime` of null is for ever.
 */
export type Step = [server: number, own: Word[][], shares: [command: number, words: Word[]][], firstSlot: number, isProbe: boolean, isTransaction: boolean, isWatched: boolean, peeks: boolean, blockTime: number | null, delay: number];
export type Reply = number | [recipe: number, slots: number[], positions: number[], server: number | null, text: string];
export type Progress = [steps: Step[], replies: Reply[] | null, hasFailed: boolean, woken: number[]];
export type Native = {
    dispatchConstants: () => Record<string, number>;
    dispatcherNew: (router: Handle) => Handle;
    dispatcherSubmit: (dispatcher: Handle, ticket: number, commands: Words[], manner: number, watched: Buffer | undefined, now: number) => number | null;
    dispatcherSubmitPair: (dispatcher: Handle, ticket: number, name: string, argument: string | Buffer, now: number) => number | null;
    dispatcherSubmitRepair: (dispatcher: Handle, ticket: number, server: number) => void;
    dispatcherFinish: (dispatcher: Handle, ticket: number, server: number, now: number, length: number) => boolean;
    dispatcherMeasure: (dispatcher: Handle, ticket: number, server: number, sizes: Float64Array, count: number) => void;
    dispatcherReport: (dispatcher: Handle, ticket: number, server: number, outcome: number, told: Words, now: number) => boolean;
    /**
     * A `Progress`, as JSON.
     */
    dispatcherAdvance: (dispatcher: Handle, ticket: number, now: number) => string;
    redisEndpointJson: (name: string) => string;
    redisUrlSettingsJson: (name: string) => string;
    routerNew: (ring: Handle, adapt: boolean, settings: object) => Handle;
    routerSetServers: (router: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean, now: number) => void;
    routerRing: (router: Handle) => Handle;
    routerVersion: (router: Handle) => number;
    routerTimeout: (router: Handle, ofProbe: boolean) => number;
    routerMembers: (router: Handle) => number[];
    routerName: (router: Handle, server: number, masked: boolean) => string;
    routerHealth: (router: Handle, server: number) => [boolean, number, number];
    routerNextEvent: (router: Handle) => [event: number, server: number] | null;
    routerRepairDelay: (router: Handle, server: number) => number | null;
    routerPlace: (router: Handle, key: Buffer, now: number) => number;
};
export const constants: Record<string, number>;
export namespace native {
    let dispatchConstants: () => Record<string, number>;
    let dispatcherNew: (router: Handle) => Handle;
    let dispatcherSubmit: (dispatcher: Handle, ticket: number, commands: Words[], manner: number, watched: Buffer | undefined, now: number) => number | null;
    let dispatcherSubmitPair: (dispatcher: Handle, ticket: number, name: string, argument: string | Buffer, now: number) => number | null;
    let dispatcherSubmitRepair: (dispatcher: Handle, ticket: number, server: number) => void;
    let dispatcherFinish: (dispatcher: Handle, ticket: number, server: number, now: number, length: number) => boolean;
    let dispatcherMeasure: (dispatcher: Handle, ticket: number, server: number, sizes: Float64Array, count: number) => void;
    let dispatcherReport: (dispatcher: Handle, ticket: number, server: number, outcome: number, told: Words, now: number) => boolean;
    let dispatcherAdvance: (dispatcher: Handle, ticket: number, now: number) => string;
    let redisEndpointJson: (name: string) => string;
    let redisUrlSettingsJson: (name: string) => string;
    let routerNew: (ring: Handle, adapt: boolean, settings: object) => Handle;
    let routerSetServers: (router: Handle, ring: Handle, adapt: boolean, previous: Handle | undefined, adaptPrevious: boolean, now: number) => void;
    let routerRing: (router: Handle) => Handle;
    let routerVersion: (router: Handle) => number;
    let routerTimeout: (router: Handle, ofProbe: boolean) => number;
    let routerMembers: (router: Handle) => number[];
    let routerName: (router: Handle, server: number, masked: boolean) => string;
    let routerHealth: (router: Handle, server: number) => [boolean, number, number];
    let routerNextEvent: (router: Handle) => [event: number, server: number] | null;
    let routerRepairDelay: (router: Handle, server: number) => number | null;
    let routerPlace: (router: Handle, key: Buffer, now: number) => number;
}
/** In seconds. */
export function now(): number;
import type { Handle } from '../../addon';
