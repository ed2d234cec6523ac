//! Arrow's C data and stream interfaces, through which a column is read with no dependency.
//!
//! They do not say how long a buffer is, so this file trusts an array's length and last offset,
//! as every reader must. Other offsets, views and dictionary codes are checked when they are read.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::columns::{Integers, malformed, not_keys, numbers};

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const u8,
    flags: i64,
    child_count: i64,
    children: *const c_void,
    dictionary: *const Schema,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private: *mut c_void,
}

#[repr(C)]
struct Array {
    len: i64,
    null_count: i64,
    offset: i64,
    buffer_count: i64,
    child_count: i64,
    buffers: *const *const u8,
    children: *const c_void,
    dictionary: *const Array,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(*mut Self, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Self, *mut Array) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Self) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private: *mut c_void,
}

impl Schema {
    /// Whether the values stand for something else, such as UUIDs or periods.
    fn is_extension(&self) -> bool {
        // SAFETY: metadata is a count of pairs, then each key and value behind its length.
        !self.metadata.is_null()
            && unsafe {
                let number = |at: *const u8| at.cast::<u32>().read_unaligned() as usize;
                let mut next = self.metadata.add(4);
                let texts = (0..2 * number(self.metadata)).map(|_| {
                    let text = std::slice::from_raw_parts(next.add(4), number(next));
                    next = text.as_ptr_range().end;
                    text
                });
                texts
                    .enumerate()
                    .any(|(place, text)| place % 2 == 0 && text == b"ARROW:extension:name")
            }
    }
}

macro_rules! released_on_drop {
    ($($structure:ty),*) => {$(
        impl Drop for $structure {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: we own only those that a stream gave us, and must release each once.
                    unsafe { release(self) }
                }
            }
        }
    )*};
}
released_on_drop!(Schema, Array);

/// Visits the array in a pair of capsules, or each array of the stream in one.
pub fn for_each_chunk(
    capsules: &Bound<'_, PyAny>,
    mut visit: impl FnMut(Chunk) -> PyResult<()>,
) -> PyResult<()> {
    if let Ok((schema, array)) = capsules.extract::<(Bound<PyCapsule>, Bound<PyCapsule>)>() {
        let schema_pointer = schema.pointer_checked(Some(c"arrow_schema"))?;
        let array_pointer = array.pointer_checked(Some(c"arrow_array"))?;
        // SAFETY: capsules with these names hold these structures, and release them when freed.
        return visit(unsafe {
            Chunk::new(schema_pointer.cast().as_ref(), array_pointer.cast().as_ref())
        }?);
    }
    let stream = capsules.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_array_stream"))?;
    let stream: *mut Stream = stream.cast().as_ptr();
    // SAFETY: as above. A zeroed structure is a released one, which the stream then fills.
    unsafe {
        (*stream).release.ok_or_else(malformed)?;
        let check = |status| {
            if status == 0 {
                return Ok(());
            }
            let cause =
                ((*stream).get_last_error)(stream).as_ref().map(|text| CStr::from_ptr(text));
            let cause = cause.unwrap_or_default().to_string_lossy();
            Err(PyValueError::new_err(format!("the Arrow stream failed: {cause}")))
        };
        let mut schema: Schema = std::mem::zeroed();
        check(((*stream).get_schema)(stream, &raw mut schema))?;
        loop {
            let mut array: Array = std::mem::zeroed();
            check(((*stream).get_next)(stream, &raw mut array))?;
            if array.release.is_none() {
                return Ok(());
            }
            visit(Chunk::new(&schema, &array)?)?;
        }
    }
}

/// How a chunk holds its values.
pub enum Layout<'a> {
    Null,
    Packed32(&'a [u8], Cow<'a, [u32]>),
    Packed64(&'a [u8], Cow<'a, [u64]>),
    Fixed(&'a [u8], usize),
    Views(&'a [[u8; 16]], Vec<&'a [u8]>),
    Integers(Integers<'a>),
}

/// One array with its type.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    schema: &'a Schema,
    array: &'a Array,
    /// A bit for each row from the array's start that is not null, or nothing if none is.
    validity: &'a [u8],
}

// SAFETY: an exported array is immutable, and any thread may read it.
unsafe impl Send for Chunk<'_> {}
// SAFETY: as above.
unsafe impl Sync for Chunk<'_> {}

impl<'a> Chunk<'a> {
    fn new(schema: &'a Schema, array: &'a Array) -> PyResult<Self> {
        let is_live = schema.release.is_some() && array.release.is_some();
        if !is_live
            || array.len < 0
            || array.offset < 0
            || schema.dictionary.is_null() != array.dictionary.is_null()
        {
            return Err(malformed());
        }
        if schema.is_extension() {
            return Err(not_keys(
                "an extension type: cast it to the text or bytes that you use as keys",
            ));
        }
        let chunk = Self { schema, array, validity: &[] };
        let bytes = (chunk.offset() + chunk.len()).div_ceil(8);
        // SAFETY: the first buffer, unless it is absent, has a bit for each row.
        let validity = (array.null_count != 0).then(|| unsafe { chunk.buffer(0, 0, bytes) }.ok());
        Ok(Self { validity: validity.flatten().unwrap_or_default(), ..chunk })
    }

    pub fn len(self) -> usize {
        self.array.len as usize
    }

    fn offset(self) -> usize {
        self.array.offset as usize
    }

    pub fn is_null(self, row: usize) -> bool {
        let bit = self.offset() + row;
        self.validity.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 0)
    }

    pub fn for_each_null(self, visit: impl FnMut(usize)) {
        if !self.validity.is_empty() {
            (0..self.len()).filter(|&row| self.is_null(row)).for_each(visit);
        }
    }

    /// The values that this chunk's integers stand for, if it is dictionary-encoded.
    pub fn dictionary(self) -> PyResult<Option<Self>> {
        // SAFETY: each pointer is NULL, or lives as long as its parent.
        let pair = unsafe { self.schema.dictionary.as_ref().zip(self.array.dictionary.as_ref()) };
        pair.map(|(schema, array)| Self::new(schema, array)).transpose()
    }

    pub fn layout(self) -> PyResult<Layout<'a>> {
        // SAFETY: each arm reads the buffers that the specification gives its format.
        unsafe {
            let rows = |width: usize, extra| {
                self.buffer(1, self.offset() * width, (self.len() + extra) * width)
            };
            Ok(match CStr::from_ptr(self.schema.format).to_str().map_err(|_| malformed())? {
                "n" => Layout::Null,
                // An empty array need not have its one offset.
                "u" | "z" | "U" | "Z" if self.len() == 0 => Layout::Null,
                "u" | "z" => {
                    let offsets = numbers::<u32>(rows(4, 1)?);
                    Layout::Packed32(
                        self.buffer(2, 0, offsets[self.len()] as i32 as usize)?,
                        offsets,
                    )
                }
                "U" | "Z" => {
                    let offsets = numbers::<u64>(rows(8, 1)?);
                    Layout::Packed64(self.buffer(2, 0, offsets[self.len()] as usize)?, offsets)
                }
                "vu" | "vz" => {
                    let count =
                        usize::try_from(self.array.buffer_count - 3).map_err(|_| malformed())?;
                    let sizes = numbers::<u64>(self.buffer(2 + count, 0, 8 * count)?);
                    let buffers = (2..)
                        .zip(&*sizes)
                        .map(|(number, &size)| self.buffer(number, 0, size as usize));
                    Layout::Views(rows(16, 0)?.as_chunks().0, buffers.collect::<PyResult<_>>()?)
                }
                format => match format.strip_prefix("w:").and_then(|width| width.parse().ok()) {
                    Some(width) => Layout::Fixed(rows(width, 0)?, width),
                    None => Layout::Integers(Integers::read(
                        format,
                        rows(Integers::width(format)?, 0)?,
                    )?),
                },
            })
        }
    }

    /// # Safety
    /// The buffer, if the array has it, must hold `start + len` bytes.
    unsafe fn buffer(self, number: usize, start: usize, len: usize) -> PyResult<&'a [u8]> {
        if len == 0 {
            return Ok(&[]);
        }
        if number as i64 >= self.array.buffer_count || len > isize::MAX as usize {
            return Err(malformed());
        }
        // SAFETY: the number is in range, and the caller vouches for the length.
        unsafe {
            let data = *self.array.buffers.add(number);
            (!data.is_null())
                .then(|| std::slice::from_raw_parts(data.add(start), len))
                .ok_or_else(malformed)
        }
    }
}
