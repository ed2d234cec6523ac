// A connection to one Redis. ioredis opens it, logs in, writes commands and reads replies. Its
// timers and its reconnecting are turned off, since it would send a lost command again.
'use strict';

const { Command, ReplyError } = require('ioredis');

const { Connection } = require('./connection');
const { constants } = require('./native');

/** @import { Redis, RedisOptions } from 'ioredis' */
/** @import { Done } from './connection' */
/** @import { StoredKey } from './native' */
/** @typedef {(string | Buffer)[]} Words */

const { DONE, REFUSED } = constants;

/** @type {RedisOptions} */
const PLAIN = {
  lazyConnect: true,
  retryStrategy: null,
  reconnectOnError: null,
  autoResendUnfulfilledCommands: false,
  enableOfflineQueue: false,
  enableAutoPipelining: false,
  enableReadyCheck: false,
  disableClientInfo: true,
  maintNotifications: 'disabled',
  connectTimeout: 0,
  disconnectTimeout: 0,
  commandTimeout: undefined,
  socketTimeout: undefined,
  blockingTimeout: undefined,
};

/** A command of ioredis's with no promise, so that replies are taken in order, and as they came. */
class BareCommand {
  /** Tracing would wait for the promise. */
  isTraced = true;

  /** @param {Words} words @param {(reply: unknown) => void} resolve @param {(error: Error) => void} reject */
  constructor(words, resolve, reject) {
    this.name = String(words[0]);
    this.args = words.slice(1);
    this.bufferMode = words.some(Buffer.isBuffer);
    this.resolve = resolve;
    this.reject = reject;
  }
}
Object.setPrototypeOf(BareCommand.prototype, Command.prototype);

/** @extends {Connection<undefined, Words[]>} */
class IoredisConnection extends Connection {
  #redis;

  /** @param {Redis} model Its settings are copied. @param {number} timeout */
  constructor(model, timeout) {
    super(timeout);
    const redis = (this.#redis = model.duplicate(PLAIN));
    const { connector } = /** @type {any} */ (redis);
    const open = connector.connect.bind(connector);
    connector.connect = async (/** @type {unknown} */ emit) => this.adopt(await open(emit));
    redis.on('ready', () => this.ready());
    // An error reply to the login or to SELECT comes here. ioredis would go on in the wrong database.
    redis.on('error', (error) =>
      error instanceof ReplyError && !this.isReady ? this.refuse(error) : this.fail(error),
    );
    redis.connect().catch((error) => this.fail(error));
  }

  /** What ioredis needs in order to give a reply its usual shape. */
  get replyContext() {
    return this.#redis.condition ?? undefined;
  }

  /**
   * Its reply is a list with each command's, in which an error reply is an Error.
   * @param {Words[]} commands @param {Done} done
   */
  send(commands, done) {
    this.request(commands, undefined, done);
  }

  /** @param {Done} done */
  probe(done) {
    this.probeWith([['ping']], undefined, done);
  }

  /** @param {StoredKey[]} keys @param {Done} done */
  invalidate(keys, done) {
    this.exchange([['del', ...keys]], done);
  }

  /** @param {Words[]} commands @param {Done} done */
  exchange(commands, done) {
    this.send(commands, (outcome, replies) => {
      if (outcome !== DONE) return done(outcome, replies);
      const error = replies.find((/** @type {unknown} */ reply) => reply instanceof Error);
      if (error) done(REFUSED, error);
      else done(DONE, replies.map(asText));
    });
  }

  /** @param {Words[]} commands */
  write(commands) {
    /** @type {unknown[]} */
    const replies = [];
    /** @param {unknown} reply */
    const take = (reply) => {
      if (replies.push(reply) === commands.length && !this.isClosed) this.answer(DONE, replies);
    };
    /** @param {Error} error */
    const takeError = (error) => (error instanceof ReplyError ? take(error) : this.fail(error));
    const { stream } = this.#redis;
    if (commands.length > 1) stream.cork();
    for (const words of commands) {
      this.#redis.sendCommand(/** @type {any} */ (new BareCommand(words, take, takeError)));
    }
    if (commands.length > 1) stream.uncork();
  }
}

/** @param {unknown} reply */
const asText = (reply) => (Buffer.isBuffer(reply) ? reply : String(reply ?? ''));

module.exports = { IoredisConnection };
