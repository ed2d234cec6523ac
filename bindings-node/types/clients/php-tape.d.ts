/**
 * What one place of an array or object held when it was read. It counts while the place still
 * holds that. The places of one PHP reference share one.
 */
export type Note = {
    value: unknown;
    isFloat: boolean;
    isReference: boolean;
};
export namespace KINDS {
    let NULL: 0;
    let BOOL: 1;
    let INT: 2;
    let FLOAT: 3;
    let STRING: 4;
    let ARRAY: 5;
    let OBJECT: 6;
    let ENUM: 7;
    let CUSTOM: 8;
    let LINK: 9;
    let END: 10;
}
export namespace MARKS {
    let LIST: number;
    let TEXT_KEYS: number;
    let SHARED: number;
    let REFERENCE: number;
    let ASCII: number;
    let BINARY: number;
}
/** Memory for tokens, after one token's worth of header, seen in each of the ways it is used. */
export class Room {
    /** @param {Buffer} bytes They start their own ArrayBuffer. */
    constructor(bytes: Buffer);
    bytes: Buffer<ArrayBufferLike>;
    buffer: ArrayBufferLike;
    words: Int32Array<ArrayBufferLike>;
    floats: Float64Array<ArrayBufferLike>;
}
export const TOKEN_BYTES: 16;
/** A token has four words: kind and marks, length, and the two halves of its value. */
export const WORDS: 4;
/** @type {WeakMap<object, number>} A record's form, unless it is 0. */
export const forms: WeakMap<object, number>;
/**
 * What one place of an array or object held when it was read. It counts while the place still
 * holds that. The places of one PHP reference share one.
 * @typedef {{ value: unknown, isFloat: boolean, isReference: boolean }} Note
 */
/** @type {WeakMap<object, Map<unknown, Note>>} For a container, by key. */
export const notes: WeakMap<object, Map<unknown, Note>>;
/** @type {WeakMap<unknown[], unknown[]>} A list with notes, as it was read. */
export const originals: WeakMap<unknown[], unknown[]>;
