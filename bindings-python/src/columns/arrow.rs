//! Arrow's C data and stream interfaces, through which a column is read with no dependency.
//!
//! They do not say how long a buffer is, so this file trusts an array's length, its last offset
//! and its views' buffer sizes, as every reader must. Everything else is checked when it is read.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;

use super::error::{Error, Result};
use super::integers::Integers;
use super::shared::Shared;

#[repr(C)]
pub struct Schema {
    pub format: *const c_char,
    pub name: *const c_char,
    pub metadata: *const u8,
    pub flags: i64,
    pub child_count: i64,
    pub children: *const c_void,
    pub dictionary: *const Schema,
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    pub private: *mut c_void,
}

#[repr(C)]
pub struct Array {
    pub len: i64,
    pub null_count: i64,
    pub offset: i64,
    pub buffer_count: i64,
    pub child_count: i64,
    pub buffers: *const *const u8,
    pub children: *const c_void,
    pub dictionary: *const Array,
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    pub private: *mut c_void,
}

#[repr(C)]
pub struct Stream {
    get_schema: unsafe extern "C" fn(*mut Self, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Self, *mut Array) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Self) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private: *mut c_void,
}

impl Schema {
    /// Whether the values stand for something else, such as UUIDs or periods.
    ///
    /// # Safety
    /// Metadata must be NULL, or a count of pairs and then each key and value behind its length.
    unsafe fn is_extension(&self) -> Result<bool> {
        if self.metadata.is_null() {
            return Ok(false);
        }
        // SAFETY: the caller vouches for the lengths, and negative ones are refused.
        unsafe {
            let number = |at: *const u8| size(at.cast::<i32>().read_unaligned().into());
            let mut next = self.metadata.add(4);
            for place in 0..2 * number(self.metadata)? {
                let text = std::slice::from_raw_parts(next.add(4), number(next)?);
                if place % 2 == 0 && text == b"ARROW:extension:name" {
                    return Ok(true);
                }
                next = text.as_ptr_range().end;
            }
        }
        Ok(false)
    }
}

/// A length or offset, which must not be negative.
#[inline]
pub(super) fn size(number: i64) -> Result<usize> {
    usize::try_from(number).map_err(|_| Error::Malformed)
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

/// Visits each array of a stream.
///
/// # Safety
/// The stream must be valid, and give what [`Chunk::new`] needs.
pub unsafe fn read_stream<E: From<Error>>(
    stream: *mut Stream,
    mut visit: impl FnMut(Chunk) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    // SAFETY: a zeroed structure is a released one, which the stream then fills.
    unsafe {
        (*stream).release.ok_or(Error::Malformed)?;
        let check = |status| {
            if status == 0 {
                return Ok(());
            }
            let cause = ((*stream).get_last_error)(stream);
            let cause = if cause.is_null() { c"" } else { CStr::from_ptr(cause) };
            Err(Error::Stream(cause.to_string_lossy().into()))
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

/// How a chunk holds its rows. Finding this takes the same time however many there are.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Nulls,
    Integers(Integers<'a>),
    /// Bytes, and the offsets that cut them into rows.
    Packed(Shared<'a>, Integers<'a>),
    /// Bytes, and the width of each row.
    Fixed(Shared<'a>, usize),
    /// A view for each row, and the size of each buffer that views point into.
    Views(Shared<'a>, Integers<'a>),
}

/// One array with its type.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    schema: &'a Schema,
    array: &'a Array,
    /// The rows at the start of the buffers that are not the chunk's.
    offset: usize,
    len: usize,
    /// A bit for each row of the buffers that is not null, or nothing if none is null.
    validity: Shared<'a>,
}

// SAFETY: the structures do not change once exported, and the buffers are read as `Shared`.
unsafe impl Send for Chunk<'_> {}
// SAFETY: as above.
unsafe impl Sync for Chunk<'_> {}

impl<'a> Chunk<'a> {
    /// # Safety
    /// Each pointer in the structures must be NULL, or point to as much as their lengths say.
    pub unsafe fn new(schema: &'a Schema, array: &'a Array) -> Result<Self> {
        let is_live = schema.release.is_some() && array.release.is_some();
        if !is_live
            || schema.format.is_null()
            || schema.dictionary.is_null() != array.dictionary.is_null()
        {
            return Err(Error::Malformed);
        }
        // SAFETY: the caller vouches for the metadata.
        if unsafe { schema.is_extension() }? {
            let what = "an extension type: cast it to the text or bytes that you use as keys";
            return Err(Error::NotKeys(what.into()));
        }
        let (offset, len) = (size(array.offset)?, size(array.len)?);
        let end = size(array.offset.checked_add(array.len).ok_or(Error::Malformed)?)?;
        let mut chunk = Self { schema, array, offset, len, validity: Shared::default() };
        // The type is checked first, since in some the first buffer is not one of bits.
        if !matches!(chunk.values()?, Values::Nulls) && array.null_count != 0 {
            // SAFETY: the first buffer has a bit for each row.
            match unsafe { chunk.buffer(0, end.div_ceil(8)) } {
                Ok(validity) => chunk.validity = validity,
                // A negative count is an unknown one.
                Err(_) if array.null_count < 0 => {}
                Err(error) => return Err(error),
            }
        }
        Ok(chunk)
    }

    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_null(self, row: usize) -> bool {
        let bit = self.offset + row;
        self.validity.byte(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 0)
    }

    pub fn for_each_null(self, visit: impl FnMut(usize)) {
        if self.validity.len() > 0 {
            (0..self.len).filter(|&row| self.is_null(row)).for_each(visit);
        }
    }

    /// The values that this chunk's integers stand for, if it is dictionary-encoded.
    pub fn dictionary(self) -> Result<Option<Self>> {
        // SAFETY: each pointer is NULL, or is as valid as its parent.
        unsafe {
            match self.schema.dictionary.as_ref().zip(self.array.dictionary.as_ref()) {
                Some((schema, _)) if !schema.dictionary.is_null() => {
                    Err(Error::NotKeys("a dictionary of dictionaries".into()))
                }
                pair => pair.map(|(schema, array)| Self::new(schema, array)).transpose(),
            }
        }
    }

    pub fn values(self) -> Result<Values<'a>> {
        // With no value to read, the type does not matter: libraries pick one for such a column.
        if self.len == 0 || self.array.null_count == self.array.len {
            return Ok(Values::Nulls);
        }
        // SAFETY: each arm reads the buffers that the specification gives its format.
        unsafe {
            let rows = |width: usize, count: usize| {
                let end = self.offset.checked_add(count).and_then(|end| end.checked_mul(width));
                let buffer = self.buffer(1, end.ok_or(Error::Malformed)?)?;
                buffer.get(self.offset * width..buffer.len()).ok_or(Error::Malformed)
            };
            let format = CStr::from_ptr(self.schema.format).to_string_lossy();
            let integers = |width| {
                let is_signed = format.starts_with(char::is_lowercase);
                Ok(Values::Integers(Integers::new(rows(width, self.len)?, width, is_signed)))
            };
            let packed = |width| {
                let offsets = Integers::new(rows(width, self.len + 1)?, width, true);
                Ok(Values::Packed(self.buffer(2, size(offsets.get(self.len))?)?, offsets))
            };
            match &*format {
                "n" => Ok(Values::Nulls),
                "c" | "C" => integers(1),
                "s" | "S" => integers(2),
                "i" | "I" => integers(4),
                "l" | "L" => integers(8),
                "u" | "z" => packed(4),
                "U" | "Z" => packed(8),
                "vu" | "vz" => {
                    let count = size(self.array.buffer_count.saturating_sub(3))?;
                    let sizes = self.buffer(2 + count, count.saturating_mul(8))?;
                    Ok(Values::Views(rows(16, self.len)?, Integers::new(sizes, 8, true)))
                }
                "e" | "f" | "g" => Err(Error::NotKeys("floats".into())),
                "+s" => Err(Error::NotKeys("rows of a table: pass one column".into())),
                _ => match format.strip_prefix("w:").and_then(|width| width.parse().ok()) {
                    Some(width) => Ok(Values::Fixed(rows(width, self.len)?, width)),
                    None => Err(Error::NotKeys(format!("the Arrow type {format:?}"))),
                },
            }
        }
    }

    /// The buffer with the bytes of a row that is not null, and where it claims that they are.
    /// `values` are this chunk's own.
    #[inline(always)]
    pub(super) fn bytes(
        self,
        values: Values<'a>,
        row: usize,
    ) -> Result<(Shared<'a>, Range<usize>)> {
        match values {
            Values::Packed(data, offsets) => {
                Ok((data, size(offsets.get(row))?..size(offsets.get(row + 1))?))
            }
            Values::Fixed(data, width) => Ok((data, row * width..(row + 1) * width)),
            // A view holds a length, then either the bytes or the buffer and offset at which they are.
            Values::Views(views, sizes) => {
                let mut view = [0_u32; 4];
                views.read(16 * row, bytemuck::bytes_of_mut(&mut view));
                let [len, _, number, start] = view.map(|word| word as usize);
                if len <= 12 {
                    return Ok((views, 16 * row + 4..16 * row + 4 + len));
                }
                if number >= sizes.len() {
                    return Err(Error::Malformed);
                }
                // SAFETY: the array gives this size for this buffer.
                let buffer = unsafe { self.buffer(2 + number, size(sizes.get(number))?) }?;
                Ok((buffer, start..start.saturating_add(len)))
            }
            Values::Nulls | Values::Integers(_) => Err(Error::Malformed),
        }
    }

    /// The start of a buffer.
    ///
    /// # Safety
    /// If the array has that buffer, it must hold `len` bytes.
    #[inline]
    unsafe fn buffer(self, number: usize, len: usize) -> Result<Shared<'a>> {
        if len == 0 {
            return Ok(Shared::default());
        }
        let is_listed = number < size(self.array.buffer_count)? && !self.array.buffers.is_null();
        if !is_listed || len > isize::MAX as usize {
            return Err(Error::Malformed);
        }
        // SAFETY: the number is in range, and the caller vouches for the length.
        unsafe {
            let data = *self.array.buffers.add(number);
            (!data.is_null()).then(|| Shared::new(data, len)).ok_or(Error::Malformed)
        }
    }
}
