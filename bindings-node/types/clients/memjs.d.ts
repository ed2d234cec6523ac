export type AttachOptions = CommonOptions & ValueOptions & Readonly<Record<string, unknown>>;
/**
 * The part of memjs 1.3 that this module touches.
 */
export type Client = {
    servers: Server[];
    options: Record<string, any>;
} & Record<string, any>;
export type Callback = (error: unknown, ...results: any[]) => void;
/**
 * Makes a memjs client put each key where the scheme's own program does. Call it before first use.
 * @template {object} T
 * @param {T} client From `memjs.Client.create`.
 * @param {string} scheme
 * @param {AttachOptions} [options]
 * @returns {T & { readonly anyring: Attachment }} The same client.
 */
export function attach<T extends object>(client: T, scheme: string, options?: AttachOptions): T & {
    readonly anyring: Attachment;
};
import type { CommonOptions } from './attachment';
import type { ValueOptions } from './memjs-values';
import type { Server } from './memjs-connection';
import type { Attachment } from './attachment';
