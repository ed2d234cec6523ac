//! Makes Python's objects from a tape.

use std::collections::BTreeMap;

use anyring::safe::values::Value;
use anyring::*;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use super::classes;
use super::names::Names;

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
    /// By its index, each shared value in a tuple of one, which stands for the reference to it.
    cells: BTreeMap<u64, Bound<'py, PyTuple>>,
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
        let (value, inner) = walk.value()?;
        match &holder.0 {
            Holder::List(list) => list.append(value)?,
            Holder::Dict(dict) => dict.set_item(walk.key(key, holder.1)?, value)?,
        }
        if tokens[at].marks & ANYRING_MARK_REFERENCE != 0 {
            walk.note_reference(&holder, key, at)?;
        }
        if let Some(inner) = inner {
            outer.push(std::mem::replace(&mut holder, inner));
        }
    }
}

impl<'py> Walk<'_, 'py> {
    #[inline]
    fn next(&mut self) -> anyring_token {
        self.at += 1;
        self.tokens[self.at - 1]
    }

    /// The next value, and where its entries go if it has any to come.
    #[inline(always)]
    fn value(&mut self) -> PyResult<(Object<'py>, Option<(Holder<'py>, bool)>)> {
        let (py, at, token) = (self.py, self.at, self.next());
        let (value, holder) = match token.kind {
            ANYRING_TOKEN_STRING | ANYRING_TOKEN_INT => (self.key(token, false)?, None),
            ANYRING_TOKEN_FLOAT => (PyFloat::new(py, f64::from_bits(token.value)).into_any(), None),
            ANYRING_TOKEN_BOOL => (PyBool::new(py, token.value != 0).to_owned().into_any(), None),
            ANYRING_TOKEN_NULL => (py.None().into_bound(py), None),
            ANYRING_TOKEN_ARRAY => {
                let holder = self.array(token)?;
                (holder.object().clone(), Some((holder, false)))
            }
            ANYRING_TOKEN_LINK => (self.cells[&token.value].get_item(0)?, None),
            _ => self.record(token)?,
        };
        if token.marks & ANYRING_MARK_SHARED != 0 {
            self.cells.insert(at as u64, PyTuple::new(py, [&value])?);
        }
        Ok((value, holder))
    }

    #[inline]
    fn array(&self, token: anyring_token) -> PyResult<Holder<'py>> {
        let py = self.py;
        let holds_reference = token.marks & ANYRING_MARK_HOLDS_REFERENCE != 0;
        Ok(match (token.marks & ANYRING_MARK_LIST != 0, holds_reference) {
            (true, false) => Holder::List(PyList::empty(py)),
            (false, false) => Holder::Dict(PyDict::new(py)),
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
        token: anyring_token,
    ) -> PyResult<(Object<'py>, Option<(Holder<'py>, bool)>)> {
        let (py, classes) = (self.py, classes(self.py)?);
        let class = self.next();
        let class = self.string(class, true)?;
        let (record, holder) = if token.kind == ANYRING_TOKEN_OBJECT {
            let members = classes.members.bind(py).call0()?;
            let object = classes.object.bind(py).call1((class, &members, token.value))?;
            (object, Some((Holder::Dict(members.cast_into()?), true)))
        } else if token.kind == ANYRING_TOKEN_ENUM {
            let case = self.next();
            (classes.enumeration.bind(py).call1((class, self.string(case, true)?))?, None)
        } else {
            let data = self.next();
            (classes.custom.bind(py).call1((class, self.key(data, false)?, token.value))?, None)
        };
        Ok((record, holder))
    }

    /// An integer or a string.
    #[inline(always)]
    fn key(&mut self, token: anyring_token, is_name: bool) -> PyResult<Object<'py>> {
        match token.kind {
            ANYRING_TOKEN_INT => (token.value as i64).into_bound_py_any(self.py),
            _ => self.string(token, is_name || self.as_text),
        }
    }

    #[inline(always)]
    fn string(&mut self, token: anyring_token, as_text: bool) -> PyResult<Object<'py>> {
        let number = (token.value >> 32) as usize;
        if number == 0 {
            return self.new_string(token, as_text);
        }
        let slot = 2 * number + usize::from(as_text);
        if let Some(Some(string)) = self.strings.get(slot) {
            return Ok(string.clone());
        }
        let string = self.new_string(token, as_text)?;
        self.strings.resize(self.strings.len().max(slot + 1), None);
        self.strings[slot] = Some(string.clone());
        Ok(string)
    }

    #[inline(always)]
    fn new_string(&mut self, token: anyring_token, as_text: bool) -> PyResult<Object<'py>> {
        let bytes = &self.text[token.value as u32 as usize..][..token.len as usize];
        if !as_text {
            return Ok(PyBytes::new(self.py, bytes).into_any());
        }
        if token.marks & (ANYRING_MARK_BINARY | ANYRING_MARK_LABEL) == ANYRING_MARK_LABEL {
            return Ok(self.names.get(self.py, bytes)?.into_any());
        }
        if token.marks & ANYRING_MARK_BINARY == 0 {
            return Ok(PyString::from_bytes(self.py, bytes)?.into_any());
        }
        // Under this error handler a binary string is written back whole.
        PyBytes::new(self.py, bytes)
            .call_method1(intern!(self.py, "decode"), ("utf-8", "surrogateescape"))
    }

    #[cold]
    fn note_reference(
        &mut self,
        holder: &(Holder<'py>, bool),
        key: anyring_token,
        at: usize,
    ) -> PyResult<()> {
        let token = self.tokens[at];
        let shared = if token.kind == ANYRING_TOKEN_LINK { token.value } else { at as u64 };
        let key = self.key(key, holder.1)?;
        let note = intern!(self.py, "_note_reference");
        holder.0.object().call_method1(note, (key, &self.cells[&shared])).map(drop)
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
