// Stands between a stock client and its socket's `write`. It sends one turn's commands together,
// and a long text in pieces, so that a slow transfer can be told from a silent server.
'use strict';

/** @import { Socket } from 'node:net' */

const PIECE = 1 << 16;

class Outlet {
  /** How many pieces have gone. Short writes do not count: they go even to a frozen server. */
  progress = 0;
  #write;
  #schedule;
  /** @type {Buffer[]} What comes before the text. */
  #buffers = [];
  #text = '';
  #isBusy = false;

  /** @param {Socket} socket @param {(flush: () => void) => void} schedule */
  constructor(socket, schedule) {
    this.#write = socket.write.bind(socket);
    this.#schedule = schedule;
    socket.write = (/** @type {any} */ data) => (this.#add(data), true);
  }

  /** @param {string | Buffer} data */
  #add(data) {
    if (typeof data === 'string' && this.#text.length < PIECE) this.#text += data;
    else {
      this.#endText();
      this.#buffers.push(typeof data === 'string' ? Buffer.from(data) : data);
    }
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.#schedule(this.#flush);
  }

  #endText() {
    if (this.#text) this.#buffers.push(Buffer.from(this.#text));
    this.#text = '';
  }

  #flush = () => {
    if (this.#buffers.length || this.#text.length > PIECE) {
      this.#endText();
      const buffers = this.#buffers.splice(0);
      return this.#writeFrom(buffers.length > 1 ? Buffer.concat(buffers) : buffers[0]);
    }
    const text = this.#text;
    [this.#text, this.#isBusy] = ['', false];
    if (text) this.#write(text);
  };

  /** @param {Buffer} rest */
  #writeFrom(rest) {
    if (rest.length <= PIECE) {
      this.#write(rest);
      return void this.#flush();
    }
    this.#write(rest.subarray(0, PIECE), (error) => {
      this.progress++;
      if (!error) this.#writeFrom(rest.subarray(PIECE));
    });
  }
}

module.exports = { Outlet };
