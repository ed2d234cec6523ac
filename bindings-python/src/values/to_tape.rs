//! Spells Python's objects as a tape.

use std::collections::HashMap;

use anyring::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::iter::{BoundDictIterator, BoundListIterator};
use pyo3::types::*;

use super::classes::classes;
use super::objects::{self, no_memory, push};

type Object<'py> = Bound<'py, PyAny>;

/// The entries of an array or object that are still to be spelled.
enum Entries<'py> {
    List(std::iter::Enumerate<BoundListIterator<'py>>),
    Dict(BoundDictIterator<'py>),
    /// A list of keys with their values.
    Pairs(BoundListIterator<'py>),
}

enum Key<'py> {
    Index(usize),
    Given(Object<'py>),
}

/// Entries, and by key the cells of those that PHP had as references.
type Open<'py> = (Entries<'py>, Option<Bound<'py, PyDict>>);

#[derive(Default)]
struct Walk<'py> {
    tokens: Vec<anyring_token>,
    text: Vec<u8>,
    /// By its address, where each container and cell was first met. Holding it keeps that unique.
    seen: HashMap<usize, (u64, Object<'py>), foldhash::fast::RandomState>,
    /// The same for the first few, which spare a small value the table.
    first_seen: [Option<(u64, Object<'py>)>; 4],
}

pub fn spell(root: Object<'_>) -> PyResult<(Vec<anyring_token>, Vec<u8>)> {
    let mut walk =
        Walk { tokens: Vec::with_capacity(60), text: Vec::with_capacity(512), ..Walk::default() };
    let mut open = Vec::with_capacity(4);
    open.extend(walk.value(root)?);
    while let Some((entries, cells)) = open.last_mut() {
        let entry = match entries {
            Entries::List(items) => items.next().map(|(index, item)| (Key::Index(index), item)),
            Entries::Dict(pairs) => pairs.next().map(|(key, value)| (Key::Given(key), value)),
            Entries::Pairs(pairs) => match pairs.next() {
                Some(pair) => pair.extract().map(|(key, value)| Some((Key::Given(key), value)))?,
                None => None,
            },
        };
        let Some((key, value)) = entry else {
            walk.push(ANYRING_TOKEN_END, 0)?;
            open.pop();
            continue;
        };
        match &key {
            Key::Index(index) => walk.push(ANYRING_TOKEN_INT, *index as u64)?,
            Key::Given(key) => walk.key(key)?,
        }
        let inner = match cells {
            Some(cells) => walk.possible_reference(cells, key, value)?,
            None if walk.usual_scalar(&value)? => continue,
            None => walk.other_value(&value)?,
        };
        if let Some(inner) = inner {
            push(&mut open, inner)?;
        }
    }
    Ok((walk.tokens, walk.text))
}

impl<'py> Walk<'py> {
    #[inline(always)]
    fn push(&mut self, kind: u16, value: u64) -> PyResult<()> {
        push(&mut self.tokens, anyring_token { kind, value, ..anyring_token::default() })
    }

    #[inline(always)]
    fn key(&mut self, key: &Object<'py>) -> PyResult<()> {
        if let Ok(text) = key.cast_exact::<PyString>() {
            self.string(text)?;
        } else if key.is_instance_of::<PyInt>() && !key.is_instance_of::<PyBool>() {
            self.integer(key)?;
        } else if !self.any_string(key)? {
            let message = format!("a PHP array's key must be an int or a str, not {key:?}");
            return Err(PyTypeError::new_err(message));
        }
        Ok(())
    }

    /// Spells a scalar, or the start of something with entries.
    fn value(&mut self, value: Object<'py>) -> PyResult<Option<Open<'py>>> {
        if self.usual_scalar(&value)? { Ok(None) } else { self.other_value(&value) }
    }

    /// Spells the value if it is a scalar of a built-in type.
    #[inline(always)]
    fn usual_scalar(&mut self, value: &Object<'py>) -> PyResult<bool> {
        if let Ok(text) = value.cast_exact::<PyString>() {
            self.string(text)?;
        } else if value.is_exact_instance_of::<PyInt>() {
            self.integer(value)?;
        } else if let Ok(boolean) = value.cast_exact::<PyBool>() {
            self.push(ANYRING_TOKEN_BOOL, boolean.is_true().into())?;
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            self.push(ANYRING_TOKEN_FLOAT, float.value().to_bits())?;
        } else if value.is_none() {
            self.push(ANYRING_TOKEN_NULL, 0)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    #[inline(always)]
    fn other_value(&mut self, value: &Object<'py>) -> PyResult<Option<Open<'py>>> {
        let entries = if let Ok(dict) = value.cast_exact::<PyDict>() {
            Entries::Dict(dict.iter())
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            Entries::List(list.iter().enumerate())
        } else {
            return self.rarer_value(value);
        };
        Ok(self.starts(value, ANYRING_TOKEN_ARRAY)?.then_some((entries, None)))
    }

    #[inline(never)]
    fn rarer_value(&mut self, value: &Object<'py>) -> PyResult<Option<Open<'py>>> {
        let (py, classes) = (value.py(), classes(value.py())?);
        let is = |class: &Py<PyType>| value.get_type().is_subclass(class.bind(py));
        if is(&classes.object)? {
            if !self.starts_record(value, ANYRING_TOKEN_OBJECT)? {
                return Ok(None);
            }
            return entries(&value.getattr(intern!(py, "members"))?).map(Some);
        }
        if is(&classes.enumeration)? {
            if self.starts_record(value, ANYRING_TOKEN_ENUM)? {
                self.part(value, intern!(py, "case"))?;
            }
        } else if is(&classes.custom)? {
            if self.starts_record(value, ANYRING_TOKEN_CUSTOM)? {
                self.part(value, intern!(py, "data"))?;
            }
        } else if value.is_instance_of::<PyInt>() {
            self.integer(value)?;
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.push(ANYRING_TOKEN_FLOAT, float.value().to_bits())?;
        } else if !self.any_string(value)? {
            return self.starts(value, ANYRING_TOKEN_ARRAY)?.then(|| entries(value)).transpose();
        }
        Ok(None)
    }

    /// A place is still a reference if it holds the very value that was read there.
    #[cold]
    fn possible_reference(
        &mut self,
        cells: &Bound<'py, PyDict>,
        key: Key<'py>,
        value: Object<'py>,
    ) -> PyResult<Option<Open<'py>>> {
        let cell = cells.get_item(match key {
            Key::Index(index) => objects::int(cells.py(), index as i64)?,
            Key::Given(key) => key,
        })?;
        let Some(cell) = cell.filter(|cell| cell.get_item(0).is_ok_and(|read| read.is(&value)))
        else {
            return self.value(value);
        };
        let at = self.tokens.len();
        let inner = if self.is_new(&cell)? { self.value(value)? } else { None };
        self.tokens[at].marks = ANYRING_MARK_REFERENCE;
        Ok(inner)
    }

    /// Notes an object that is met for the first time. For any other it spells a link.
    #[inline(always)]
    fn is_new(&mut self, object: &Object<'py>) -> PyResult<bool> {
        let here = self.tokens.len() as u64;
        let note = || (here, object.clone());
        let mut few = self.first_seen.iter_mut();
        let first = match few.find(|slot| slot.as_ref().is_none_or(|(_, seen)| seen.is(object))) {
            Some(slot) => slot.get_or_insert_with(note).0,
            None => {
                self.seen.try_reserve(1).map_err(no_memory)?;
                self.seen.entry(object.as_ptr().addr()).or_insert_with(note).0
            }
        };
        if first != here {
            self.push(ANYRING_TOKEN_LINK, first)?;
        }
        Ok(first == here)
    }

    /// Spells the first token, and says whether the rest must follow.
    #[inline(always)]
    fn starts(&mut self, container: &Object<'py>, kind: u16) -> PyResult<bool> {
        let is_new = self.is_new(container)?;
        if is_new {
            self.push(kind, 0)?;
        }
        Ok(is_new)
    }

    fn starts_record(&mut self, record: &Object<'py>, kind: u16) -> PyResult<bool> {
        if !self.is_new(record)? {
            return Ok(false);
        }
        self.push(kind, record.getattr(intern!(record.py(), "_form"))?.extract()?)?;
        self.part(record, intern!(record.py(), "class_name")).map(|()| true)
    }

    fn part(&mut self, record: &Object<'py>, name: &Bound<'py, PyString>) -> PyResult<()> {
        let part = record.getattr(name)?;
        let wrong = || PyTypeError::new_err(format!("{name} must be a str, not {part:?}"));
        self.any_string(&part)?.then_some(()).ok_or_else(wrong)
    }

    #[inline(always)]
    fn integer(&mut self, integer: &Object<'py>) -> PyResult<()> {
        let too_large =
            |_| PyValueError::new_err("PHP's integers have 64 bits, and this one needs more");
        self.push(ANYRING_TOKEN_INT, integer.extract::<i64>().map_err(too_large)? as u64)
    }

    #[inline(always)]
    fn string(&mut self, text: &Bound<'py, PyString>) -> PyResult<()> {
        match text.to_str() {
            Ok(text) => self.bytes(text.as_bytes()),
            Err(_) => {
                let bytes = text.call_method1("encode", ("utf-8", "surrogateescape"))?;
                self.bytes(bytes.extract()?)
            }
        }
    }

    /// Spells the value if it is a string to PHP.
    fn any_string(&mut self, value: &Object<'py>) -> PyResult<bool> {
        if let Ok(text) = value.cast::<PyString>() {
            self.string(text)?;
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            self.bytes(bytes.as_bytes())?;
        } else if value.is_instance_of::<PyByteArray>() || value.is_instance_of::<PyMemoryView>() {
            self.bytes(value.py().get_type::<PyBytes>().call1((value,))?.extract()?)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) -> PyResult<()> {
        let (offset, len) = (self.text.len(), bytes.len());
        if offset + len > ANYRING_MAX_VALUE_BYTES {
            let limit = ANYRING_MAX_VALUE_BYTES >> 20;
            return Err(PyValueError::new_err(format!(
                "it is larger than the limit of {limit} MiB"
            )));
        }
        if self.text.capacity() - offset < len {
            objects::grow(&mut self.text, len).map_err(no_memory)?;
        }
        self.text.extend_from_slice(bytes);
        let (kind, len, value) = (ANYRING_TOKEN_STRING, len as u32, offset as u64);
        push(&mut self.tokens, anyring_token { kind, marks: 0, len, value })
    }
}

/// The entries of any list, tuple or mapping.
fn entries<'py>(container: &Object<'py>) -> PyResult<Open<'py>> {
    let (py, classes) = (container.py(), classes(container.py())?);
    let ours = [&classes.members, &classes.list_with_references, &classes.dict_with_references];
    let is_ours = ours.iter().any(|class| container.get_type().is(*class));
    let cells = is_ours.then(|| container.getattr(intern!(py, "_references"))).transpose()?;
    let entries = if container.is_instance_of::<PyList>() || container.is_instance_of::<PyTuple>() {
        Entries::List(container.cast::<PySequence>()?.to_list()?.iter().enumerate())
    } else if let Some(dict) = container.cast::<PyDict>().ok().filter(|_| is_ours) {
        Entries::Dict(dict.iter())
    } else if let Ok(mapping) = container.cast::<PyMapping>() {
        Entries::Pairs(mapping.items()?.iter())
    } else {
        let name = container.get_type().name()?;
        let message = format!("PHP has no value like a {name}: convert it before storing");
        return Err(PyTypeError::new_err(message));
    };
    Ok((entries, cells.and_then(|cells| cells.cast_into().ok())))
}
