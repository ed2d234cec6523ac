/** A line is as `key [5 b; 0 s]`. The client gives a list only of two or more. @param {string} text */
export function readDump(text: string): {
    key: string;
    b: number;
    s: number;
} | {
    key: string;
    b: number;
    s: number;
}[];
/** @param {string} text @param {string} server */
export function readStats(text: string, server: string): {};
/** @param {string} version @param {string} server */
export function readVersion(version: string, server: string): {
    server: string;
    version: string;
    major: string | number;
    minor: string | number;
    bugfix: string | number;
};
export declare function readItems(text: string, server: string): {};
export declare function readSlabs(text: string, server: string): {};
