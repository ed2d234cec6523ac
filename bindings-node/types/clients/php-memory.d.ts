/** Throws unless both the heap's limit and the system leave so many bytes. @param {number} bytes */
export function requireHeap(bytes: number): void;
