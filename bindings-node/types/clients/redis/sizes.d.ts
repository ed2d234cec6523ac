/** The bytes in a string, none in a number, -1 for nil, and NaN for any other reply. @param {unknown} reply */
export function lengthOf(reply: unknown): number;
/**
 * The sizes of the replies in these slots, end to end. They last until the next call.
 * @param {unknown[]} slots @param {number} first @param {number} count
 */
export function sizesOf(slots: unknown[], first: number, count: number): Float64Array<ArrayBuffer>;
