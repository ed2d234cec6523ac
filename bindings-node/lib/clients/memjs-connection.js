// A connection in the binary protocol. memjs opens it, logs in and reads replies. Its timers are
// turned off, since they wait for silence in both directions, and miss a closed socket.
'use strict';

const { Connection, PROBE_KEY, addressOf } = require('./connection');
const { constants } = require('./native');

/** @import { Done } from './connection' */
/** @import { StoredKey } from './native' */

/**
 * The part of memjs's Server that this module touches.
 * @typedef {object} Server
 * @property {string} host
 * @property {number | string} port
 * @property {string} [username]
 * @property {string} [password]
 * @property {Record<string, any>} options
 * @property {import('node:net').Socket} _socket
 * @property {Buffer} responseBuffer
 * @property {(sasl: boolean, go: () => void) => void} sock
 * @property {(chunk: Buffer) => void} responseHandler
 * @property {(reply: Reply) => void} respond
 * @property {(error: Error | string) => void} error
 */
/** @typedef {{ header: { magic: number, opcode: number, status: number, opaque: number, totalBodyLength: number }, key: Buffer, extras: Buffer, val: Buffer }} Reply */

const { DONE, PLACEHOLDER_FLAGS, REFUSED } = constants;
// A request is a header, the extras, the key and the value.
const HEADER_BYTES = 24;
const [OPCODE_AT, KEY_LENGTH_AT, EXTRAS_LENGTH_AT, BODY_LENGTH_AT, OPAQUE_AT] = [1, 2, 4, 8, 12];
const [REQUEST_MAGIC, REPLY_MAGIC] = [0x80, 0x81];
const OPCODES = { get: 0, delete: 4, incr: 5, decr: 6, flush: 8, prepend: 0x0f, stats: 0x10 };
const NOT_FOUND = 1;

/** @param {Buffer} request @param {StoredKey} stored */
function withKey(request, stored) {
  const key = Buffer.from(stored);
  const start = HEADER_BYTES + request[EXTRAS_LENGTH_AT];
  const end = start + request.readUInt16BE(KEY_LENGTH_AT);
  if (key.compare(request, start, end) === 0) return request;
  const rewritten = Buffer.concat([request.subarray(0, start), key, request.subarray(end)]);
  rewritten.writeUInt16BE(key.length, KEY_LENGTH_AT);
  rewritten.writeUInt32BE(rewritten.length - HEADER_BYTES, BODY_LENGTH_AT);
  return rewritten;
}

/** @param {number} opcode @param {StoredKey} key */
const requestOf = (opcode, key) =>
  withKey(Buffer.concat([Buffer.of(REQUEST_MAGIC, opcode)], HEADER_BYTES), key);

/** @param {Reply} reply @param {Buffer} request */
function fits({ header, extras, val }, request) {
  const { magic, opcode, opaque, status } = header;
  if (magic !== REPLY_MAGIC || opaque !== request.readUInt32BE(OPAQUE_AT)) return false;
  if (status !== 0) return true;
  if (opcode !== request[OPCODE_AT]) return false;
  if (opcode === OPCODES.incr || opcode === OPCODES.decr) return val.length === 8;
  return opcode !== OPCODES.get || extras.length === 4;
}

/** @extends {Connection<Reply[] | undefined>} The replies so far, for a request that gets many. */
class MemjsConnection extends Connection {
  /** @param {string} name @param {Server} model @param {number} timeout */
  constructor(name, model, timeout) {
    const [host, port] = addressOf(name);
    const options = { ...model.options, conntimeout: 0 };
    const Stock = /** @type {new (...all: unknown[]) => Server} */ (model.constructor);
    const server = new Stock(host, port ?? host, model.username, model.password, options);
    server.sock(false, () => this.ready());
    super(timeout);
    this.adopt(server._socket);

    server.error = (error) => {
      // A refused password comes as text. The server is alive, and has run nothing.
      if (typeof error === 'string') this.refuse(new Error(error));
      else this.fail(error);
    };
    server.respond = (reply) => this.#take(reply);
    const parse = server.responseHandler.bind(server);
    server.responseHandler = (chunk) => {
      parse(chunk);
      // memjs would wait for as many bytes as the garbage seems to promise.
      const first = server.responseBuffer[0] ?? REPLY_MAGIC;
      if (first !== REPLY_MAGIC) this.garbled(`it starts with the byte ${first}`);
    };
  }

  /** @param {Buffer} request @param {Done} done */
  send(request, done) {
    this.request(request, request[OPCODE_AT] === OPCODES.stats ? [] : undefined, done);
  }

  /** @param {Done} done */
  probe(done) {
    this.probeWith(requestOf(OPCODES.get, PROBE_KEY), undefined, done);
  }

  /** @param {StoredKey[]} keys @param {Done} done */
  invalidate(keys, done) {
    /** @param {StoredKey} key @param {Done} deleted */
    const send = (key, deleted) =>
      this.send(requestOf(OPCODES.delete, key), (outcome, reply) => {
        if (outcome !== DONE || reply.header.status <= NOT_FOUND) deleted(outcome, reply);
        else deleted(REFUSED, new Error(`an outdated copy could not be deleted: ${reply.val}`));
      });
    this.requestEach(keys, send, done);
  }

  /** @param {StoredKey[][]} commands @param {Done} done */
  exchange(commands, done) {
    /** @param {StoredKey[]} command @param {Done} answered */
    const send = ([request], answered) =>
      this.send(Buffer.from(request), (outcome, reply) => {
        if (outcome !== DONE) return answered(outcome, reply);
        const { header, extras, val } = reply;
        const status = Buffer.of(header.status >> 8, header.status);
        answered(outcome, Buffer.concat([status, header.cas, extras, val]));
      });
    this.requestEach(commands, send, done);
  }

  /** @param {Reply} reply */
  #take(reply) {
    const request = this.oldest;
    if (!request || !fits(reply, /** @type {Buffer} */ (request.bytes))) {
      return this.garbled('it does not answer the request');
    }
    const { opcode, status, totalBodyLength } = reply.header;
    if (opcode === OPCODES.get && !status && reply.extras.readUInt32BE() === PLACEHOLDER_FLAGS) {
      reply.header.status = NOT_FOUND;
    }
    if (request.about && status === 0 && totalBodyLength > 0) request.about.push(reply);
    else this.answer(DONE, request.about ? [...request.about, reply] : reply);
  }
}

module.exports = { MemjsConnection, NOT_FOUND, OPCODES, OPCODE_AT, requestOf, withKey };
