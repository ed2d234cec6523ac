//! Makes Python's objects from a tape.

use anyring::safe::values::Value;
use anyring::*;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString};

use super::classes::classes;
use super::names::Names;
use super::objects::{self, no_memory, push};

type Object<'py> = Bound<'py, PyAny>;

enum Holder<'py> {
    List(Bound<'py, PyList>),
    Dict(Bound<'py, PyDict>),
}

struct Walk<'a, 'py> {
    py: Python<'py>,
    tokens: &'a [anyring_token],
    text: &'a [u8],
    at: usize,
    as_text: bool,
    /// By twice a string's number, its `bytes` and then its `str`.
    strings: Vec<Option<Object<'py>>>,
    names: Names,
    /// After its index and in that order, each shared value in a tuple of one, which stands for the reference to it.
    cells: Vec<(u64, Object<'py>)>,
}

pub fn build<'py>(py: Python<'py>, value: &Value, as_text: bool) -> PyResult<Object<'py>> {
    let (tokens, text) = value.tape();
    let (strings, cells) = Default::default();
    let mut walk = Walk { py, tokens, text, at: 0, as_text, strings, names: Names::take(), cells };
    let (root, holder) = walk.value()?;
    // Each holder is kept with whether it has an object's members, whose names are always text.
    let Some(mut holder) = holder else { return Ok(root) };
    let mut outer = Vec::new();
    loop {
        let key = walk.next();
        if key.kind == ANYRING_TOKEN_END {
            match outer.pop() {
                Some(next) => holder = next,
                None => return Ok(root),
            }
            continue;
        }
        let at = walk.at;
        if let Some(scalar) = walk.lone_scalar()? {
            walk.insert(&holder, key, &scalar)?;
            continue;
        }
        let (value, inner) = walk.value()?;
        walk.insert(&holder, key, &value)?;
        if tokens[at].marks & ANYRING_MARK_REFERENCE != 0 {
            walk.note_reference(&holder, key, at)?;
        }
        if let Some(inner) = inner {
            push(&mut outer, std::mem::replace(&mut holder, inner))?;
        }
    }
}

impl<'a, 'py> Walk<'a, 'py> {
    #[inline]
    fn next(&mut self) -> &'a anyring_token {
        self.at += 1;
        &self.tokens[self.at - 1]
    }

    /// The next value, if it is a scalar that stands in only one place. Most are.
    #[inline(always)]
    fn lone_scalar(&mut self) -> PyResult<Option<Object<'py>>> {
        let token = &self.tokens[self.at];
        if token.kind > ANYRING_TOKEN_STRING
            || token.marks & (ANYRING_MARK_SHARED | ANYRING_MARK_REFERENCE) != 0
        {
            return Ok(None);
        }
        self.at += 1;
        self.scalar(token).map(Some)
    }

    #[inline(always)]
    fn scalar(&mut self, token: &anyring_token) -> PyResult<Object<'py>> {
        let py = self.py;
        match token.kind {
            ANYRING_TOKEN_STRING => self.string(token, self.as_text),
            ANYRING_TOKEN_INT => objects::int(py, token.value as i64),
            ANYRING_TOKEN_FLOAT => objects::float(py, f64::from_bits(token.value)),
            ANYRING_TOKEN_BOOL => Ok(PyBool::new(py, token.value != 0).to_owned().into_any()),
            _ => Ok(py.None().into_bound(py)),
        }
    }

    #[inline(always)]
    fn insert(
        &mut self,
        (holder, has_names): &(Holder<'py>, bool),
        key: &anyring_token,
        value: &Object<'py>,
    ) -> PyResult<()> {
        match holder {
            Holder::List(list) => list.append(value),
            Holder::Dict(dict) => match self.made(key, *has_names || self.as_text) {
                Some(key) => dict.set_item(key, value),
                None => dict.set_item(&self.key(key, *has_names)?, value),
            },
        }
    }

    /// The string, if an equal one has been made.
    #[inline(always)]
    fn made(&self, token: &anyring_token, as_text: bool) -> Option<&Object<'py>> {
        let slot = 2 * (token.value >> 32) as usize + usize::from(as_text);
        self.strings.get(slot)?.as_ref().filter(|_| token.kind == ANYRING_TOKEN_STRING)
    }

    /// The next value, and where its entries go if it has any to come.
    #[inline(always)]
    fn value(&mut self) -> PyResult<(Object<'py>, Option<(Holder<'py>, bool)>)> {
        let (at, token) = (self.at, self.next());
        let (value, holder) = match token.kind {
            ..=ANYRING_TOKEN_STRING => (self.scalar(token)?, None),
            ANYRING_TOKEN_ARRAY => {
                let holder = self.array(token)?;
                (holder.object().clone(), Some((holder, false)))
            }
            ANYRING_TOKEN_LINK => (self.cell(token.value).get_item(0)?, None),
            _ => self.record(token)?,
        };
        if token.marks & ANYRING_MARK_SHARED != 0 {
            push(&mut self.cells, (at as u64, objects::cell(&value)?))?;
        }
        Ok((value, holder))
    }

    fn cell(&self, index: u64) -> &Object<'py> {
        &self.cells[self.cells.partition_point(|&(at, _)| at < index)].1
    }

    #[inline]
    fn array(&self, token: &anyring_token) -> PyResult<Holder<'py>> {
        let py = self.py;
        let holds_reference = token.marks & ANYRING_MARK_HOLDS_REFERENCE != 0;
        Ok(match (token.marks & ANYRING_MARK_LIST != 0, holds_reference) {
            (true, false) => Holder::List(objects::list(py)?),
            (false, false) => Holder::Dict(objects::dict(py)?),
            (true, true) => {
                Holder::List(classes(py)?.list_with_references.bind(py).call0()?.cast_into()?)
            }
            (false, true) => {
                Holder::Dict(classes(py)?.dict_with_references.bind(py).call0()?.cast_into()?)
            }
        })
    }

    #[inline(never)]
    fn record(
        &mut self,
        token: &anyring_token,
    ) -> PyResult<(Object<'py>, Option<(Holder<'py>, bool)>)> {
        let (py, classes) = (self.py, classes(self.py)?);
        let form = objects::int(py, token.value as i64)?;
        let class = self.next();
        let class = self.string(class, true)?;
        let (record, holder) = if token.kind == ANYRING_TOKEN_OBJECT {
            let members = classes.members.bind(py).call0()?;
            let object = classes.object.bind(py).call1((class, &members, form))?;
            (object, Some((Holder::Dict(members.cast_into()?), true)))
        } else if token.kind == ANYRING_TOKEN_ENUM {
            let case = self.next();
            (classes.enumeration.bind(py).call1((class, self.string(case, true)?))?, None)
        } else {
            let data = self.next();
            (classes.custom.bind(py).call1((class, self.key(data, false)?, form))?, None)
        };
        Ok((record, holder))
    }

    /// An integer or a string.
    #[inline(always)]
    fn key(&mut self, token: &anyring_token, is_name: bool) -> PyResult<Object<'py>> {
        match token.kind {
            ANYRING_TOKEN_INT => objects::int(self.py, token.value as i64),
            _ => self.string(token, is_name || self.as_text),
        }
    }

    #[inline(always)]
    fn string(&mut self, token: &anyring_token, as_text: bool) -> PyResult<Object<'py>> {
        let number = (token.value >> 32) as usize;
        if number == 0 {
            return self.new_string(token, as_text);
        }
        if let Some(string) = self.made(token, as_text) {
            return Ok(string.clone());
        }
        let slot = 2 * number + usize::from(as_text);
        let string = self.new_string(token, as_text)?;
        let more = (slot + 1).saturating_sub(self.strings.len());
        self.strings.try_reserve(more).map_err(no_memory)?;
        self.strings.resize(self.strings.len() + more, None);
        self.strings[slot] = Some(string.clone());
        Ok(string)
    }

    #[inline(always)]
    fn new_string(&mut self, token: &anyring_token, as_text: bool) -> PyResult<Object<'py>> {
        let bytes = &self.text[token.value as u32 as usize..][..token.len as usize];
        if !as_text {
            return objects::bytes(self.py, bytes);
        }
        if token.marks & (ANYRING_MARK_BINARY | ANYRING_MARK_LABEL) == ANYRING_MARK_LABEL {
            return Ok(self.names.get(self.py, bytes)?.into_any());
        }
        if token.marks & ANYRING_MARK_ASCII != 0 {
            return objects::ascii(self.py, bytes);
        }
        if token.marks & ANYRING_MARK_BINARY == 0 {
            return Ok(PyString::from_bytes(self.py, bytes)?.into_any());
        }
        // Under this error handler a binary string is written back whole.
        let bytes = objects::bytes(self.py, bytes)?;
        Ok(PyString::from_encoded_object(&bytes, Some(c"utf-8"), Some(c"surrogateescape"))?
            .into_any())
    }

    #[cold]
    fn note_reference(
        &mut self,
        holder: &(Holder<'py>, bool),
        key: &anyring_token,
        at: usize,
    ) -> PyResult<()> {
        let token = &self.tokens[at];
        let shared = if token.kind == ANYRING_TOKEN_LINK { token.value } else { at as u64 };
        let key = self.key(key, holder.1)?;
        let note = intern!(self.py, "_note_reference");
        holder.0.object().call_method1(note, (key, self.cell(shared))).map(drop)
    }
}

impl<'py> Holder<'py> {
    fn object(&self) -> &Object<'py> {
        match self {
            Self::List(list) => list.as_any(),
            Self::Dict(dict) => dict.as_any(),
        }
    }
}
