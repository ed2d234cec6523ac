// What test_references.py does in Python, for Node.
'use strict';

const { PhpCustom, PhpObject, PhpRedis, UnreadableValueError } = require('anyring/values');

const php = new PhpRedis({ serializer: 'php' });
const EDITS = {
  count: (root) => (root.count = 1),
  append: (root) => (root.last = [1, 2]),
  grow: (root) => (root.count = [1, 2]),
  shift: (root) => Object.assign(root, { count: [1, 2], b: 0 }),
  swap: (root) => Object.assign(root, { a: root.b, b: root.a }),
};

function outline(value, met = []) {
  if (value instanceof PhpObject || value instanceof PhpCustom) {
    if (met.includes(value)) return { same: met.indexOf(value) };
    met.push(value);
    return value instanceof PhpCustom ? value.className : outline([...value.members.values()], met);
  }
  return value && typeof value === 'object'
    ? Object.values(value).map((each) => outline(each, met))
    : value;
}

function outcome(hex) {
  const read = () => php.deserialize('key', Buffer.from(hex, 'hex'));
  const written = {};
  try {
    read();
  } catch (error) {
    if (error instanceof UnreadableValueError && /Serializable/.test(error.message)) return null;
    throw error;
  }
  for (const [name, edit] of Object.entries(EDITS)) {
    const root = read();
    edit(root);
    try {
      written[name] = php.serialize('key', root).data.toString('hex');
    } catch (error) {
      if (!/Serializable/.test(error.message)) throw error;
    }
  }
  return [outline(read()), written];
}

console.log(JSON.stringify(JSON.parse(require('node:fs').readFileSync(0)).map(outcome)));
