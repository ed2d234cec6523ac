/**
 * An object's members under their stored names: `id`, `\0*\0id` or `\0Class\0id`.
 * The plain name finds a protected or private member too.
 * @extends {Map<string, any>}
 */
export class Members extends Map<string, any> {
    /** @param {Iterable<readonly [string | number, unknown]>} [entries] */
    constructor(entries?: Iterable<readonly [string | number, unknown]>);
    /** @param {string | number} name */
    get(name: string | number): any;
    /** @param {string | number} name */
    has(name: string | number): boolean;
    /** @param {string | number} name @param {unknown} value */
    set(name: string | number, value: unknown): this;
    /** @param {string | number} name */
    delete(name: string | number): boolean;
    toJSON(): {
        [k: string]: any;
    };
    #private;
}
/** An object that is `Serializable`, with the string that its class made of it. */
export class PhpCustom {
    /** @param {string} className @param {string | Uint8Array} data */
    constructor(className: string, data: string | Uint8Array);
    className: string;
    data: string | Uint8Array<ArrayBufferLike>;
}
/** A case of a PHP enum. PHP does not store its backing value. */
export class PhpEnum {
    /** @param {string} className @param {string} name */
    constructor(className: string, name: string);
    /** @readonly */
    readonly className: string;
    /** @readonly */
    readonly case: string;
}
/** An object of a PHP class. `user.name` stands for `user.members.get('name')`. */
export class PhpObject {
    /**
     * @param {string} className
     * @param {Iterable<readonly [string | number, unknown]> | Readonly<Record<string, unknown>>} [members]
     */
    constructor(className: string, members?: Iterable<readonly [string | number, unknown]> | Readonly<Record<string, unknown>>);
    /** @type {string} */
    className: string;
    /** @type {Members} */
    members: Members;
}
