/**
 * What memjs lacks. Each gives a promise if it has no callback.
 */
export type Added = {
    /**
     * Reads a value, and gives it another expiry.
     */
    gat: (key: string | Buffer, expires: number, callback?: (error: Error | null, value: any, flags: Buffer | null) => void) => Promise<{
        value: any;
        flags: Buffer | null;
    }>;
    /**
     * The same, with its token.
     */
    gats: (key: string | Buffer, expires: number, callback?: (error: Error | null, value: any, flags: Buffer | null, cas: string | null) => void) => Promise<{
        value: any;
        flags: Buffer | null;
        cas: string | null;
    }>;
};
/**
 * Makes a memjs client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `memjs.Client.create`.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & Added & { readonly anyring: Attachment }} The same client.
 */
export function attach<T extends object>(client: T, scheme: string, options?: AttachOptions): T & Added & {
    readonly anyring: Attachment;
};
import type { AttachOptions } from './attachment';
import type { Attachment } from './attachment';
