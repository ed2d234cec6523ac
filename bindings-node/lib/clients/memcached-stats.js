// A server's statistics in the shapes that npm memcached gives them. The engine gives them as
// lines of a name, a space and a value.
'use strict';

/** The words of each line. @param {string} text */
const linesOf = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split(' '));

/** @param {string} text @returns {[string, string | number][]} */
const pairsOf = (text) =>
  linesOf(text).map(([name, value]) => [name, /^\d+$/.test(value) ? Number(value) : value]);

/** @param {string} text @param {string} server */
const readStats = (text, server) => (text ? { server, ...Object.fromEntries(pairsOf(text)) } : {});

/** Groups names such as `1:chunk_size`, once so many of their parts are dropped. @param {number} dropped */
function grouping(dropped) {
  /** @param {string} text @param {string} server */
  return (text, server) => {
    /** @type {Map<string, object>} */
    const groups = new Map();
    for (const [name, value] of pairsOf(text)) {
      const [group, field] = name.split(':').slice(dropped);
      groups.set(group, Object.assign(groups.get(group) ?? {}, { [field]: value }));
    }
    return text ? { server, ...Object.fromEntries(groups) } : {};
  };
}

/** @param {string} version @param {string} server */
function readVersion(version, server) {
  const [, major = 0, minor = 0, bugfix = 0] = /(\d+)\.(\d+)\.(\d+)/.exec(version) ?? [];
  return { server, version: version.split(' ')[0], major, minor, bugfix };
}

/** A line is as `key [5 b; 0 s]`. The client gives a list only of two or more. @param {string} text */
function readDump(text) {
  const items = linesOf(text).map(([key, size, , time]) => ({
    key,
    b: Number(size.slice(1)),
    s: Number(time),
  }));
  return items.length > 1 ? items : items[0];
}

module.exports = {
  readDump,
  readItems: grouping(1),
  readSlabs: grouping(0),
  readStats,
  readVersion,
};
