/**
 * Puts an error in place of each complete reply that holds such a value.
 * @param {string[]} lines
 */
export function refuseUnreadable(lines: string[]): void;
