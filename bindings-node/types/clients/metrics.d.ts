/**
 * A histogram of how long calls took, in seconds.
 */
export type Latency = {
    count: number;
    sum: number;
    /**
     * Times in rising order, each with the number of calls that took no longer.
     */
    buckets: [seconds: number, count: number][];
};
/**
 * One server's use by this client.
 */
export type Metrics = {
    /**
     * Round trips for the program's commands.
     */
    calls: number;
    /**
     * The calls that were not sent, got no reply, or got an error for some key.
     */
    errors: number;
    /**
     * The keys that were read, and had a value.
     */
    hits: number;
    misses: number;
    /**
     * The hits on keys that are only there because the previous ring puts them there.
     */
    previousHits: number;
    /**
     * The size of the keys and values that were sent.
     */
    sentBytes: number;
    /**
     * The size of the values that were read.
     */
    receivedBytes: number;
    latency: Latency;
    up: boolean;
    /**
     * How many keys it has yet to be told to delete.
     */
    hints: number;
    inPreviousRing: boolean;
};
export type HotKey = {
    /**
     * As its server has it. It ends in `...` in place of a session's id, or past 250 bytes.
     */
    key: string;
    server: string;
    /**
     * Its part of all the keys in recent calls, from 0 to 1.
     */
    share: number;
};
export type Labels = Readonly<Record<string, string | number>> | ReadonlyMap<string, string | number>;
export type Native = {
    routerMetricsJson: (router: Handle) => string;
    routerHotKeysJson: (router: Handle, count: number) => string;
    routerPrometheus: (router: Handle, labels: [string, string][]) => string;
};
/** @param {Handle} router @param {number} [count] @returns {HotKey[]} */
export function hotKeysOf(router: Handle, count?: number): HotKey[];
/** @param {Handle} router @returns {Map<string, Metrics>} */
export function metricsOf(router: Handle): Map<string, Metrics>;
/** @param {Handle} router @param {Labels} [labels] */
export function prometheusOf(router: Handle, labels?: Labels): string;
import type { Handle } from '../addon';
