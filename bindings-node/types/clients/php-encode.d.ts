/** @param {Handle} codec @param {unknown} value @returns {{ data: Buffer, flags: number }} */
export function encode(codec: Handle, value: unknown): {
    data: Buffer;
    flags: number;
};
import type { Handle } from '../addon';
