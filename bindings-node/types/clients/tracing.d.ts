export type Attributes = Record<string, string | number>;
export type Address = {
    host?: string;
    port?: number | null;
    path?: string;
};
/**
 * Every event of one call gives this same object.
 */
export type Message = {
    /**
     * The operation.
     */
    name: string;
    /**
     * Some are added when the call ends.
     */
    attributes: Attributes;
    /**
     * The kind of failure.
     */
    error?: string | undefined;
};
/** One call, from when it is made. */
export class Trace {
    /** @param {string} system @param {string} name @param {Attributes} [more] */
    constructor(system: string, name: string, more?: Attributes);
    /** @param {Attributes} attributes */
    add(attributes: Attributes): void;
    /**
     * @param {string | undefined} errorType
     * @param {() => void} [tell] Tells the caller, in the caller's own async context.
     */
    end(errorType: string | undefined, tell?: () => void): void;
    /** Ends when the promise does. @template T @param {Promise<T>} promise */
    until<T>(promise: Promise<T>): Promise<T>;
    #private;
}
/** A system's code, such as ECONNREFUSED, or else the class. @param {unknown} thrown */
export function errorTypeOf(thrown: unknown): string;
/** A client asks this first, and does nothing more for a call that nobody watches. */
export function isTraced(): boolean;
/** @param {Address} address @returns {Attributes} */
export function serverAttributes({ host, port, path }: Address): Attributes;
