export type Watched = {
    host: string;
    port: number;
    hasFailed: () => boolean;
};
/**
 * A test that is true from when the client reports a failure until it has forgotten that and the
 * server accepts connections. Probing never keeps the process alive.
 * @param {Watched} server
 */
export function watch({ host, port, hasFailed }: Watched): () => boolean;
