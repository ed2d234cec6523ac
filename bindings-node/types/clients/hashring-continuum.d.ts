export type Server = {
    string: string;
    host: string;
    port: number | string;
    weight: number;
    vnodes?: number;
};
export type Algorithm = string | ((key: string) => string | ArrayLike<number>);
export type Settings = {
    algorithm: Algorithm;
    vnode: number;
    replicas: number;
    defaultport: unknown;
};
export type Point = {
    value: number;
    server: string;
};
export class Continuum {
    /** @param {readonly Server[]} servers @param {Settings} settings */
    constructor(servers: readonly Server[], settings: Settings);
    /** How many points there are. */
    size: number;
    /** The servers that have a point. */
    owners(): string[];
    /** Every point, ascending. */
    points(): Point[];
    /** @param {string} key @returns {string | undefined} */
    get(key: string): string | undefined;
    /**
     * The servers met once round from the key. Repeats may be left out if `distinct` says how many
     * different ones are wanted.
     * @param {string} key @param {number} [distinct]
     * @returns {Iterable<string>}
     */
    walk(key: string, distinct?: number): Iterable<string>;
    #private;
}
