//! A request as Python gives it, which `_native_engine.pyi` describes, made ready for the C layer.

use anyring::safe::engine::{self, Item};
use anyring::{ANYRING_SESSION_GET, ANYRING_VERB_CAS, ANYRING_VERB_FLUSH_ALL, ANYRING_VERB_SET};
use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};

use crate::convert::exception;
use crate::values::Codec;

type Object<'py> = Bound<'py, PyAny>;

/// The fields of `Format`, by position.
const CODEC: usize = 0;
const SERIALIZE: usize = 1;
const DESERIALIZE: usize = 2;
const KEEPS_BYTES: usize = 3;
const NEEDS_ASCII: usize = 4;
const REFUSE: usize = 5;

/// Added to a verb whose keys are a tuple of several. A user's own tuple is then no key.
pub const SEVERAL: u32 = 1 << 16;

/// How values become bytes, and bytes values.
pub struct Format<'a, 'py> {
    fields: Borrowed<'a, 'py, PyTuple>,
    codec: Option<Borrowed<'a, 'py, Codec>>,
    keeps_bytes: bool,
}

impl<'py> Format<'_, 'py> {
    #[inline]
    pub fn decode(&self, key: &Object<'py>, data: &[u8], flags: u32) -> PyResult<Object<'py>> {
        let py = key.py();
        // If the codec fails, `deserialize` fails too, and names the key.
        if let Some(Ok(value)) = self.codec.map(|codec| codec.get().decode(py, data, flags)) {
            return Ok(value);
        }
        let data = PyBytes::new(py, data);
        match self.keeps_bytes && flags == 0 {
            true => Ok(data.into_any()),
            false => self.fields.get_item(DESERIALIZE)?.call1((key, data, flags)),
        }
    }

    #[inline]
    fn encode(
        &self,
        key: &Object<'py>,
        value: Object<'py>,
    ) -> PyResult<(Bound<'py, PyBytes>, u32)> {
        if let Some(codec) = self.codec {
            let (data, flags) = codec.get().encode(value)?;
            return Ok((data.cast_into()?, flags));
        }
        if self.keeps_bytes && value.is_exact_instance_of::<PyBytes>() {
            return Ok((value.cast_into()?, 0));
        }
        match self.fields.get_item(SERIALIZE)? {
            none if none.is_none() => value.extract(),
            serialize => serialize.call1((key, value))?.extract(),
        }
    }
}

pub struct Request<'a, 'py> {
    fields: &'a Bound<'py, PyTuple>,
    pub format: Format<'a, 'py>,
    pub verb: u32,
    /// One key, or a tuple of them. For a command that goes to every server, its argument.
    pub keys: Borrowed<'a, 'py, PyAny>,
    several: Option<Bound<'py, PyTuple>>,
}

/// A value could not be serialized. That fails the call as a server's error would.
pub struct Unsendable(pub PyErr);

impl<'a, 'py> Request<'a, 'py> {
    #[inline]
    pub fn read(
        fields: &'a Bound<'py, PyTuple>,
        format: &'a Bound<'py, PyTuple>,
    ) -> PyResult<Self> {
        let codec = format.get_borrowed_item(CODEC)?;
        let codec = if codec.is_none() { None } else { Some(codec.cast::<Codec>()?) };
        let keeps_bytes = format.get_borrowed_item(KEEPS_BYTES)?.is_truthy()?;
        let format = Format { fields: format.as_borrowed(), codec, keeps_bytes };
        let (verb, keys) =
            (fields.get_borrowed_item(0)?.extract::<u32>()?, fields.get_borrowed_item(1)?);
        let several =
            (verb & SEVERAL != 0).then(|| keys.cast().map(Borrowed::to_owned)).transpose()?;
        Ok(Self { fields, format, verb: verb & !SEVERAL, keys, several })
    }

    pub fn goes_everywhere(&self) -> bool {
        (ANYRING_VERB_FLUSH_ALL..ANYRING_SESSION_GET).contains(&self.verb)
    }

    /// The keys, unless there is one by itself.
    #[inline]
    pub fn several(&self) -> Option<&Bound<'py, PyTuple>> {
        self.several.as_ref()
    }

    /// Lends it to `work` as the C layer takes it.
    #[inline]
    pub fn lend<T>(
        &self,
        work: impl FnOnce(engine::Request) -> anyring::safe::Result<T>,
    ) -> PyResult<Result<T, Unsendable>> {
        let mut request = engine::Request { verb: self.verb, ..Default::default() };
        let (mut number, mut values) = (0, Vec::new());
        if self.fields.len() > 2 {
            let (_, _, given, expiry, amount, flags, no_reply): (
                Object,
                Object,
                Object,
                Object,
                Object,
                Object,
                Object,
            ) = self.fields.extract()?;
            (request.expiry, request.no_reply) =
                (self.checked(expiry.extract())?, no_reply.is_truthy()?);
            number = self.checked(amount.extract())?;
            if (ANYRING_VERB_SET..=ANYRING_VERB_CAS).contains(&self.verb)
                || self.verb >= ANYRING_SESSION_GET
            {
                values = match self.encode(given, self.checked(flags.extract())?) {
                    Ok(values) => values,
                    Err(error) if error.is_instance_of::<PyException>(self.keys.py()) => {
                        self.for_each_key(|_, _| {})?;
                        return Ok(Err(Unsendable(error)));
                    }
                    Err(error) => return Err(error),
                };
            }
        }
        let (mut one, mut many) = ([Item::new(b"", b"", 0, 0)], Vec::new());
        let several = self.several();
        many.reserve(several.map_or(0, |keys| keys.len()));
        self.for_each_key(|at, key| {
            let item = match values.get(at) {
                _ if self.goes_everywhere() => Item::new(b"", key, 0, 0),
                Some((data, flags)) => Item::new(key, data.as_bytes(), *flags, number),
                None => Item::new(key, b"", 0, number),
            };
            if several.is_some() { many.push(item) } else { one[0] = item }
        })?;
        request.items = if several.is_some() { &many } else { &one };
        match work(request) {
            Ok(done) => Ok(Ok(done)),
            // The exception of a signal's handler has been set already.
            Err(error) => match PyErr::take(self.keys.py()) {
                Some(interruption) => Err(interruption),
                None => self.checked(Err(exception(error))),
            },
        }
    }

    fn encode(
        &self,
        values: Object<'py>,
        flags: Option<u32>,
    ) -> PyResult<Vec<(Bound<'py, PyBytes>, u32)>> {
        let encode = |key: &Object<'py>, value| {
            self.format.encode(key, value).map(|(data, own)| (data, flags.unwrap_or(own)))
        };
        let Some(keys) = self.several() else { return Ok(vec![encode(&self.keys, values)?]) };
        let pairs = keys.iter_borrowed().zip(values.cast_into::<PyList>()?);
        pairs.map(|(key, value)| encode(&key, value)).collect()
    }

    #[inline]
    fn for_each_key<'s>(&'s self, mut take: impl FnMut(usize, &'s [u8])) -> PyResult<()> {
        let needs_ascii = self.format.fields.get_borrowed_item(NEEDS_ASCII)?.is_truthy()?;
        let mut read = |at, key: Borrowed<'s, 'py, PyAny>| {
            let bytes = crate::keys::borrowed(key).map_or_else(|| subclass_bytes(key), Ok)?;
            if needs_ascii && !bytes.is_ascii() && key.is_instance_of::<PyString>() {
                return Err(PyValueError::new_err(format!("Non-ASCII key: {key:?}")));
            }
            take(at, bytes);
            Ok(())
        };
        self.checked(match self.several() {
            Some(keys) => keys.iter_borrowed().enumerate().try_for_each(|(at, key)| read(at, key)),
            None => read(0, self.keys),
        })
    }

    /// Gives a bad argument the error that the stock client has for it.
    #[inline]
    fn checked<T>(&self, result: PyResult<T>) -> PyResult<T> {
        result.or_else(|error| {
            let refuse = self.format.fields.get_item(REFUSE)?;
            Err(PyErr::from_value(refuse.call1((self.keys, error.into_value(self.keys.py())))?))
        })
    }
}

#[cold]
fn subclass_bytes<'a>(key: Borrowed<'a, '_, PyAny>) -> PyResult<&'a [u8]> {
    if key.is_instance_of::<PyString>() {
        return key.extract::<&str>().map(str::as_bytes);
    }
    key.extract()
        .map_err(|_| PyTypeError::new_err(format!("a key must be str or bytes, not {key:?}")))
}
