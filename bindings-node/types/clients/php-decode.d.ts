/** @param {Handle} codec @param {Uint8Array} data @param {number} flags @returns {any} */
export function decode(codec: Handle, data: Uint8Array, flags: number): any;
import type { Handle } from '../addon';
