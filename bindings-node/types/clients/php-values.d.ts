export type Type = "string" | "integer" | "float" | "boolean" | "serialized";
export type Format = {
    /**
     * The flags of each type.
     */
    types: Record<Type, number>;
    /**
     * Values of memcached.serializer, by their flags.
     */
    foreignTypes: Record<number, string>;
    falseText: string;
    compressionMask: number;
    zlibFlags: number;
    /**
     * The length from which the extension compresses by default.
     */
    threshold: number;
    compress: (bytes: Buffer) => Buffer;
    expand: (bytes: Buffer, flags: number, limit: number) => Buffer;
};
/** Turns values into the bytes and flags of one extension, and back. */
export class PhpValues {
    /** @param {string} extension @param {number} [limit] The most bytes that a value may expand to. */
    constructor(extension: string, limit?: number);
    /** @param {unknown} value @returns {{ bytes: Buffer, flags: number }} */
    encode(value: unknown): {
        bytes: Buffer;
        flags: number;
    };
    /** @param {Buffer} bytes @param {number} flags */
    decode(bytes: Buffer, flags: number): unknown;
    #private;
}
