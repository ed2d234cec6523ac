//! Arrow arrays with any type, lengths, offsets, views and codes, as the Python package reads them.
//!
//! Each buffer is exactly as long as the array claims, so a read past that is a finding.
#![no_main]

#[allow(
    dead_code,
    unused_imports,
    reason = "streams and error texts are the Python package's concern"
)]
#[path = "../../bindings-python/src/columns/mod.rs"]
mod columns;

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use anyring::ANYRING_NO_NODE;
use anyring::safe::{Builder, Ring};
use arbitrary::Arbitrary;
use columns::arrow::{Array, Chunk, Schema};

/// Each format with the bytes in a row of its second buffer.
const FORMATS: [(&CStr, usize); 19] = [
    (c"c", 1),
    (c"C", 1),
    (c"s", 2),
    (c"S", 2),
    (c"i", 4),
    (c"I", 4),
    (c"l", 8),
    (c"L", 8),
    (c"u", 4),
    (c"Z", 8),
    (c"vu", 16),
    (c"w:0", 0),
    (c"w:3", 3),
    (c"n", 0),
    (c"g", 8),
    (c"+s", 0),
    (c"w:", 0),
    (c"w:-1", 0),
    (c"w:18446744073709551615", 0),
];

static RING: LazyLock<Ring> =
    LazyLock::new(|| Builder::new("ketama").unwrap().parse("a,b,c,d,e,f,g").unwrap());

/// A claim that no memory could bear out, which the reader must notice.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Fault {
    NegativeLength,
    NegativeOffset,
    EndOverflows,
    NoBuffers,
    BufferCount(i8),
    NullBuffer(u8),
}

#[derive(Arbitrary, Debug)]
struct Column {
    format: u8,
    len: u8,
    offset: u8,
    fault: Option<Fault>,
    /// Whether the rows' buffer is off by one byte.
    is_misaligned: bool,
    validity: Option<u64>,
    /// The rows' offsets, views or integers. Small numbers are the likeliest to be valid.
    numbers: Vec<i8>,
    data: Vec<u8>,
}

enum Row<'a> {
    Null,
    Bytes(&'a [u8]),
    Integer(i128),
}

unsafe extern "C" fn release<T>(_: *mut T) {}

impl Column {
    fn format(&self) -> (&'static CStr, usize) {
        FORMATS[usize::from(self.format) % FORMATS.len()]
    }

    fn has_offsets(&self) -> bool {
        [c"u", c"Z"].contains(&self.format().0)
    }

    fn span(&self) -> (usize, usize) {
        (usize::from(self.offset % 16), usize::from(self.len % 32))
    }

    fn number(&self, at: usize) -> i64 {
        self.numbers.get(at).map_or(0, |&number| number.into())
    }

    fn data(&self) -> Vec<u8> {
        let (offset, len) = self.span();
        let mut data = self.data.clone();
        if self.has_offsets() {
            data.resize(self.number(offset + len).max(0) as usize, b'k');
        }
        data.into_boxed_slice().into()
    }

    fn rows(&self) -> Vec<u8> {
        let ((offset, len), width) = (self.span(), self.format().1);
        let (count, size) = match width {
            16 => (4 * (offset + len), 4),
            _ => (offset + len + usize::from(self.has_offsets()), width),
        };
        (0..count).flat_map(|at| self.number(at).to_le_bytes().into_iter().take(size)).collect()
    }

    /// A row as the specification reads it, unless it is invalid.
    fn row<'a>(&self, row: usize, rows: &'a [u8], data: &'a [u8]) -> Option<Row<'a>> {
        let ((format, width), at) = (self.format(), self.span().0 + row);
        let size = |at| usize::try_from(self.number(at)).ok();
        if format == c"n" || self.validity.is_some_and(|bits| bits >> at & 1 == 0) {
            return Some(Row::Null);
        }
        let integer = i128::from(self.number(at));
        Some(match format.to_bytes() {
            b"c" | b"s" | b"i" | b"l" => Row::Integer(integer),
            b"C" | b"S" | b"I" | b"L" => Row::Integer(integer.rem_euclid(1 << (8 * width))),
            b"u" | b"Z" => Row::Bytes(data.get(size(at)?..size(at + 1)?)?),
            b"vu" => Row::Bytes(match size(4 * at)? {
                len @ ..=12 => &rows[16 * at + 4..][..len],
                len if size(4 * at + 2)? == 0 => data.get(size(4 * at + 3)?..)?.get(..len)?,
                _ => return None,
            }),
            b"w:0" | b"w:3" => Row::Bytes(&rows[at * width..][..width]),
            _ => return None,
        })
    }

    /// Calls `read` with the column as a producer would export it.
    fn export(&self, dictionary: Option<(&Schema, &Array)>, read: impl FnOnce(&Schema, &Array)) {
        let ((offset, len), data, skew) = (self.span(), self.data(), self.is_misaligned.into());
        let rows: Box<[u8]> = [vec![0; skew], self.rows()].concat().into();
        let validity: Option<Box<[u8]>> =
            self.validity.map(|bits| bits.to_le_bytes()[..(offset + len).div_ceil(8)].into());
        let sizes = (data.len() as u64).to_le_bytes();
        let mut buffers = [
            validity.as_ref().map_or(null(), |bits| bits.as_ptr()),
            rows[skew..].as_ptr(),
            data.as_ptr(),
            sizes.as_ptr(),
        ];
        let (mut len, mut offset) = (len as i64, offset as i64);
        match self.fault {
            Some(Fault::NegativeLength) => len = -1 - len,
            Some(Fault::NegativeOffset) => offset += i64::MIN,
            Some(Fault::EndOverflows) => (len, offset) = (len + 1, i64::MAX),
            Some(Fault::NullBuffer(number)) => buffers[usize::from(number % 4)] = null(),
            _ => {}
        }
        let schema = Schema {
            format: self.format().0.as_ptr(),
            name: null(),
            metadata: null(),
            flags: 0,
            child_count: 0,
            children: null(),
            dictionary: dictionary.map_or(null(), |(schema, _)| schema),
            release: Some(release),
            private: null_mut(),
        };
        let array = Array {
            len,
            null_count: if validity.is_some() { -1 } else { 0 },
            offset,
            buffer_count: match self.fault {
                Some(Fault::BufferCount(count)) => count.min(3).into(),
                _ => 4,
            },
            child_count: 0,
            buffers: if let Some(Fault::NoBuffers) = self.fault {
                null()
            } else {
                buffers.as_ptr()
            },
            children: null(),
            dictionary: dictionary.map_or(null(), |(_, array)| array),
            release: Some(release),
            private: null_mut(),
        };
        read(&schema, &array);
    }

    /// Each row's node, or nothing for an invalid row.
    fn expected(&self, dictionary: Option<&[Option<u32>]>) -> Vec<Option<u32>> {
        let (rows, data) = (self.rows(), self.data());
        let node = |row| match (self.row(row, &rows, &data)?, dictionary) {
            (Row::Null, _) => Some(ANYRING_NO_NODE),
            (Row::Bytes(key), None) => Some(RING.get(key)),
            (Row::Integer(key), None) => Some(RING.get(key.to_string().as_bytes())),
            (Row::Integer(code), Some(nodes)) => *nodes.get(usize::try_from(code).ok()?)?,
            (Row::Bytes(_), Some(_)) => None,
        };
        (0..self.span().1).map(node).collect()
    }
}

libfuzzer_sys::fuzz_target!(|input: (Column, Option<Column>)| {
    let (column, dictionary) = &input;
    let entries = dictionary.as_ref().map(|dictionary| dictionary.expected(None));
    let expected = column.expected(entries.as_deref());
    let has_fault = dictionary.iter().chain([column]).any(|column| column.fault.is_some());
    let check = |schema: &Schema, array: &Array| {
        // SAFETY: each buffer is as long as the array says, or its claim is an impossible one.
        let Ok(chunk) = (unsafe { Chunk::new(schema, array) }) else { return };
        let mut out = vec![0; chunk.len()];
        if columns::place(&RING, chunk, &mut out).is_ok() && !has_fault {
            assert_eq!(out.into_iter().map(Some).collect::<Vec<_>>(), expected);
        }
    };
    match dictionary {
        Some(values) => {
            values.export(None, |schema, array| column.export(Some((schema, array)), check))
        }
        None => column.export(None, check),
    }
});
