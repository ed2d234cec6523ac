// A connection in the text protocol, for npm memcached. That client's own pool waits for minutes,
// and its reader trusts any length and throws where nothing can catch it. So replies are cut into
// lines here, and the client is given only whole, sound ones.
'use strict';

const { connect } = require('node:net');

const { Connection, PROBE_KEY, addressOf } = require('./connection');
const { constants, native } = require('./native');

/** @import { Done } from './connection' */
/** @import { StoredKey } from './native' */
/** @typedef {{ header: string, key: string, flags: number, data: Buffer }} Value */
/** @typedef {{ command: string, asked?: Set<StoredKey> | StoredKey, values: Value[], lines: string[] }} Reply */

const { DONE, LINE_GARBAGE, LINE_MORE, LINE_PLACEHOLDER, LINE_REFUSAL, REFUSED } = constants;
const CRLF = '\r\n';
const LONGEST_LINE = 8192;

/** @extends {Connection<Reply>} */
class MemcachedConnection extends Connection {
  /** @type {Buffer[]} */
  #unread = [];
  /** How many more bytes a value needs. Until they come, nothing is joined or read again. */
  #missing = 0;

  /** @param {string} name @param {number} timeout @param {number} idle In milliseconds. */
  constructor(name, timeout, idle) {
    const [host, port] = addressOf(name);
    const socket = port === null ? connect(host) : connect(port, host);
    super(timeout);
    this.adopt(socket);
    socket.on('connect', () => this.ready()).on('data', (chunk) => this.#read(chunk));
    socket.setTimeout(idle).on('timeout', () => this.oldest || this.end());
  }

  /**
   * @param {string} command Its name. @param {string} text All of it.
   * @param {Reply['asked']} asked The keys whose values may come back. @param {Done} done
   */
  send(command, text, asked, done) {
    this.request(text + CRLF, { command, asked, values: [], lines: [] }, done);
  }

  /** @param {Done} done */
  probe(done) {
    const reply = { command: 'get', asked: PROBE_KEY, values: [], lines: [] };
    this.probeWith(`get ${PROBE_KEY}${CRLF}`, reply, done);
  }

  /** @param {StoredKey[]} keys @param {Done} done */
  invalidate(keys, done) {
    /** @param {StoredKey} key @param {Done} deleted */
    const send = (key, deleted) => {
      const bytes = Buffer.concat(['delete ', key, CRLF].map((part) => Buffer.from(part)));
      this.request(bytes, { command: 'delete', values: [], lines: [] }, deleted);
    };
    this.requestEach(keys, send, done);
  }

  /** @param {StoredKey[][]} commands @param {Done} done */
  exchange(commands, done) {
    /** @param {StoredKey[]} command @param {Done} answered */
    const send = ([request], answered) =>
      this.request(request, { command: '', values: [], lines: [] }, answered);
    this.requestEach(commands, send, done);
  }

  /** @param {Buffer} chunk */
  #read(chunk) {
    this.#unread.push(chunk);
    this.#missing -= chunk.length;
    if (this.#missing > 0) return;
    const bytes = this.#unread.length > 1 ? Buffer.concat(this.#unread) : chunk;
    let at = 0;
    try {
      while (at < bytes.length && !this.isClosed) {
        const [next, outcome, reply] = this.#readLine(bytes, at);
        if (next === at) break;
        at = next;
        if (outcome !== undefined) this.answer(outcome, reply);
      }
    } finally {
      // A callback may throw, and must not put the connection out of step.
      this.#unread = at < bytes.length ? [bytes.subarray(at)] : [];
    }
  }

  /**
   * Where the next line starts, and the oldest request's answer if this line completes it.
   * @param {Buffer} bytes @param {number} at
   * @returns {[next: number, outcome?: number, reply?: unknown]}
   */
  #readLine(bytes, at) {
    const end = bytes.indexOf(0x0a, at) + 1;
    const reply = this.oldest?.about;
    if (reply && !end && bytes.length - at < LONGEST_LINE) return [at];
    const line = bytes.toString('utf8', at, end ? end - CRLF.length : at + 60);
    const isLine = reply && bytes[end - CRLF.length] === 0x0d;
    // The router judges the replies to its own commands.
    if (isLine && !reply.command) {
      const [, short, long] = /^VA (\d+)|^VALUE \S+ \d+ (\d+)/.exec(line) ?? [];
      if (!short && !long) return [end, DONE, line];
      const last = end + (short ? Number(short) : Number(long) + '\r\nEND'.length);
      this.#missing = last + CRLF.length - bytes.length;
      return this.#missing > 0 ? [at] : [last + CRLF.length, DONE, bytes.subarray(at, last)];
    }
    const verdict = isLine ? native.memcachedReplyLine(reply.command, line) : LINE_GARBAGE;
    if (!reply || verdict === LINE_GARBAGE) return this.#giveUp(line, at);
    if (verdict === LINE_REFUSAL) return [end, REFUSED, new Error(line.replace(/^\w+ /, ''))];
    if (verdict < 0 && verdict !== LINE_PLACEHOLDER) {
      reply.lines.push(line);
      return verdict === LINE_MORE ? [end] : [end, DONE, reply];
    }

    const [, key, flags] = line.split(' ');
    const next = end + Math.max(verdict, 0) + CRLF.length;
    const wasAsked = reply.asked instanceof Set ? reply.asked.has(key) : reply.asked === key;
    if (!wasAsked) return this.#giveUp(line, at);
    this.#missing = next - bytes.length;
    if (this.#missing > 0) return [at];
    if (bytes[next - 2] !== 0x0d || bytes[next - 1] !== 0x0a) return this.#giveUp(line, at);
    if (verdict === LINE_PLACEHOLDER) return [next];
    const data = bytes.subarray(end, end + verdict);
    reply.values.push({ header: line, key, flags: Number(flags), data });
    return [next];
  }

  /** @param {string} line @param {number} at @returns {[number]} */
  #giveUp(line, at) {
    this.garbled(JSON.stringify(line.slice(0, 60)));
    return [at];
  }
}

module.exports = { MemcachedConnection };
