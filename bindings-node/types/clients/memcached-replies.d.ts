/**
 * Puts an error in place of each refusal, and each complete reply that holds such a value.
 * @param {string[]} lines
 */
export function containFailures(lines: string[]): void;
