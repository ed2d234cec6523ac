export type Key = string | Uint8Array;
export class Turns {
    /** Whether no command is held up. */
    get isClear(): boolean;
    /**
     * What a command for these keys must wait for, if anything.
     * @param {Key[]} keys
     */
    earlier(keys: Key[]): Promise<unknown[]> | undefined;
    /**
     * Makes later commands for these keys wait, until the function that it gives is called.
     * @param {Key[]} keys
     */
    hold(keys: Key[]): () => void;
    #private;
}
