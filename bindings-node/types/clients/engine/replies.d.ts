/** The engine keeps only the words of a socket's error. This finds the error again. */
export class Causes {
    /** Gives the words to tell the engine. @param {Error} error */
    keep(error: Error): string;
    /** @param {number} kind @param {string} words @returns {NodeJS.ErrnoException | undefined} */
    find(kind: number, words: string): NodeJS.ErrnoException | undefined;
    #private;
}
/** Memory that the addon writes to. Values are views of it, so it is written only once. */
export class Page {
    /** @param {number} size */
    constructor(size: number);
    used: number;
    bytes: Buffer<ArrayBuffer>;
    buffer: ArrayBuffer;
    words: Uint32Array<ArrayBuffer>;
    /** @param {number} start @param {number} length */
    view(start: number, length: number): Buffer<ArrayBuffer>;
}
/** A cursor over one call's replies. It starts at the first, and lasts while the call settles. */
export class Replies {
    /** @param {Causes} causes */
    constructor(causes: Causes);
    /** @param {Page} page @param {number} start @param {number} end Both count words. */
    moveTo(page: Page, start: number, end: number): void;
    /** Another cursor at the same reply, which moves by itself. */
    copy(): Replies;
    /** Whether it is at a reply, and not past the last. */
    get hasReply(): boolean;
    next(): void;
    /** DONE, MISSING, NOT_STORED, CHANGED, REFUSED, FAILED or UNREADABLE. */
    get result(): number;
    get flags(): number;
    /** The flags as four bytes, the highest first. */
    flagBytes(): Buffer<ArrayBuffer>;
    /** A counter, as near as a number can be. */
    get number(): number;
    /** A token for `cas`, in decimal. */
    token(): string;
    /** The id of the server, if the command went to all of them. */
    get server(): number;
    data(): Buffer<ArrayBuffer>;
    text(): string;
    /** Why a reply has FAILED. */
    get reason(): number;
    /** The error of a reply that has FAILED, with `cause`, `code` and `outcomeUnknown`. */
    failure(): Error;
    #private;
}
