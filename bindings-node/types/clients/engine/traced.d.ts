/**
 * Publishes the call's start, and makes the request publish its end.
 * @param {Request} request @param {Handle} client @param {number} verb
 * @param {unknown} [key] If it has just one.
 */
export function trace(request: Request, client: Handle, verb: number, key?: unknown): void;
import type { Request } from './requests';
import type { Handle } from '../../addon';
