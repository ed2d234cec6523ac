/**
 * What npm memcached lacks.
 */
export type Added = {
    /**
     * Reads a value, and gives it another lifetime.
     */
    gat: (key: string, lifetime: number, callback: (error: any, value: any) => void) => void;
    /**
     * The same, with the result of `gets`.
     */
    gats: (key: string, lifetime: number, callback: (error: any, data: any) => void) => void;
};
/**
 * Makes a client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `new Memcached(servers)`, with weights if they are given there.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & Added & { readonly anyring: Attachment }} The same client.
 */
export function attach<T extends object>(client: T, scheme: string, options?: AttachOptions): T & Added & {
    readonly anyring: Attachment;
};
import type { AttachOptions } from './attachment';
import type { Attachment } from './attachment';
