export type Probed = {
    host: string;
    port: number;
    request: string | Buffer;
};
export type Watched = Probed & {
    hasFailed: () => boolean;
};
/**
 * Finds out whether a server answers on a new connection. A frozen one would still accept it, and
 * so would a forwarder in front of a dead one.
 * @param {Probed} server @param {(answered: boolean) => void} callback
 */
export function probe({ host, port, request }: Probed, callback: (answered: boolean) => void): import("net").Socket;
/**
 * A test that is true from when the client reports a failure until it has forgotten that and the
 * server answers. Watching never keeps the process alive.
 * @param {Watched} server
 */
export function watch(server: Watched): () => boolean;
