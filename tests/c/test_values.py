"""Every value that PHP stored, read through the C library."""

import json
import struct

import c_programs
import php_records
from php_records import scalar

NULL, BOOL, INT, FLOAT, STRING, ARRAY, OBJECT, ENUM, CUSTOM, LINK, END = range(11)
LIST = 2


def notation(tokens, start, around=()):
    """The value at `start`, and the index after it."""
    kind, marks, value = map(int, tokens[start][:3])
    if kind == LINK and value in around:
        return {"$cycle": around[::-1].index(value) + 1}, start + 1
    if kind == LINK:
        return notation(tokens, value, around)[0], start + 1
    if kind in (ENUM, CUSTOM):
        names = ("$enum", "case") if kind == ENUM else ("$custom", "data")
        return {names[at]: notation(tokens, start + 1 + at)[0] for at in (0, 1)}, start + 3
    if kind not in (ARRAY, OBJECT):
        integer, real = struct.unpack("qd", struct.pack("QQ", value, value))
        scalars = [None, bool(value), integer, real, bytes.fromhex(tokens[start][3])]
        return scalar(scalars[kind]), start + 1
    at, entries = start + 1 + (kind == OBJECT), []
    while int(tokens[at][0]) != END:
        key = notation(tokens, at)[0]
        item, at = notation(tokens, at + 1, (*around, start))
        entries.append([key, item])
    if kind == OBJECT:
        return {"$object": notation(tokens, start + 1)[0], "members": entries}, at + 1
    is_list = marks & LIST or not entries
    return [item for _, item in entries] if is_list else {"$map": entries}, at + 1


def test_every_record():
    records = list(php_records.records())
    script = "".join(
        f"{record.writer} {record.options.get('serializer', '-')} "
        f"{record.options.get('compression', '-')} {record.flags or 0} x{record.data.hex()}\n"
        for record in records
    )
    for record, line in zip(records, c_programs.run("values", script).splitlines(), strict=True):
        tokens = [token.split(",") for token in line.split()]
        read = json.dumps(notation(tokens, 0)[0]) if tokens else php_records.MALFORMED
        assert read == record.expected, record.title
