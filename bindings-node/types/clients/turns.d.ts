export type Key = string | Uint8Array;
export class Turns {
    /** Whether no command is held up. */
    get isClear(): boolean;
    /**
     * What a command for these keys, or for all, must wait for, if anything.
     * @param {Key[]} [keys]
     */
    earlier(keys?: Key[]): Promise<unknown[]> | undefined;
    /** Makes every later command wait for this. @param {Promise<unknown>} begun */
    holdAll(begun: Promise<unknown>): void;
    /**
     * Makes later commands for these keys wait, until the function that it gives is called.
     * @param {Key[]} keys @param {Promise<unknown>} [earlier]
     */
    hold(keys: Key[], earlier?: Promise<unknown>): () => void;
    #private;
}
