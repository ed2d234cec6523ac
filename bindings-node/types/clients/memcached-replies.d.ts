/** Cuts one connection's bytes into replies that the client can read. */
export class Replies {
    /**
     * The text of the replies that this chunk completes.
     * @param {Buffer} chunk
     */
    read(chunk: Buffer): string;
    #private;
}
