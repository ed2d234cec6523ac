/**
 * A ring that explains the observations.
 */
export type Candidate = {
    ring: Ring;
    /**
     * The fraction of the observed keys that it puts where they were seen.
     */
    agreement: number;
    /**
     * For each node that the ring spells differently,
     * the name that it was observed under.
     */
    observedNames: Map<string, string>;
    /**
     * A start of the stored keys that the client does not hash, or
     * nothing. Give `ring` keys without it.
     */
    unhashedPrefix: string;
};
export type Verdict = "identified" | "indistinguishable" | "likely" | "partial" | "too-few" | "nothing-fits";
export type Identification = Candidate[] & {
    verdict: Verdict;
    message: string;
};
/**
 * Finds the rings that put keys where they were observed: best first, with a `verdict` on how
 * far to trust the first and a `message` that says what to do next.
 * @param {Iterable<readonly [Key, string]> | Readonly<Record<string, string>>} observed
 *   From keys to server names.
 * @param {Nodes} [nodes] The servers as far as they are known.
 * @param {{ otherNames?: ReadonlyMap<string, string[]> | Readonly<Record<string, string[]>> }} [options]
 *   For a node, further names by which its clients may know it.
 * @returns {Identification}
 */
export function identify(observed: Iterable<readonly [Key, string]> | Readonly<Record<string, string>>, nodes?: check.Nodes, options?: {
    otherNames?: ReadonlyMap<string, string[]> | Readonly<Record<string, string[]>>;
}): Identification;
import type { Ring } from './ring';
import type { Key } from './keys';
import check = require("./arguments");
