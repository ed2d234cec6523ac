export type Size = [items: number, nils: number, bytes: number, isError: number];
/** @param {unknown} reply @returns {Size} */
export function sizeOf(reply: unknown): Size;
/**
 * The sizes of the replies in these slots, end to end. They last until the next call.
 * @param {unknown[]} slots @param {number} first @param {number} count
 */
export function sizesOf(slots: unknown[], first: number, count: number): Float64Array<ArrayBuffer>;
