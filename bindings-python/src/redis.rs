//! `anyring._anyring.dispatch`: a Redis client's dispatcher, over commands that are tuples.

#[pyo3::pymodule(submodule)]
pub mod dispatch {
    use std::sync::{Mutex, MutexGuard, PoisonError};

    use anyring::anyring_redis_size;
    use anyring::safe::redis::{self, Commands, Reply, Step, Word};
    use pyo3::IntoPyObjectExt;
    use pyo3::exceptions::{PyBaseException, PyTypeError};
    use pyo3::prelude::*;
    use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyList, PySet, PyString, PyTuple};

    use crate::client::router::Router;
    use crate::convert::Raise;

    type Object<'py> = Bound<'py, PyAny>;

    /// A user's callback may make a reply that holds itself.
    const DEEPEST: usize = 8;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        redis::CONSTANTS.into_iter().try_for_each(|(name, value)| module.add(name, value))
    }

    /// Takes the types that redis-py sends as they are. A subclass may be meant otherwise.
    fn push(commands: &mut Commands, word: &Object<'_>) -> PyResult<()> {
        if let Ok(text) = word.cast_exact::<PyString>() {
            commands.push(text.to_str()?.as_bytes());
        } else if let Ok(bytes) = word.cast::<PyBytes>() {
            commands.push(bytes.as_bytes());
        } else if word.is_exact_instance_of::<PyInt>() || word.is_exact_instance_of::<PyFloat>() {
            commands.push(word.repr()?.to_str()?.as_bytes());
        } else {
            return Err(PyTypeError::new_err("a word must be str, bytes, int or float"));
        }
        Ok(())
    }

    fn read(given: &Bound<'_, PyList>) -> PyResult<Commands> {
        let mut commands = Commands::default();
        for words in given {
            commands.start_command();
            words
                .cast::<PyTuple>()?
                .iter_borrowed()
                .try_for_each(|word| push(&mut commands, &word))?;
        }
        Ok(commands)
    }

    fn size(reply: &Object<'_>) -> anyring_redis_size {
        let mut size = anyring_redis_size::default();
        let mut add = |item: &Object<'_>| {
            size.items += 1;
            size.nils += u32::from(item.is_none());
            size.bytes += bytes_in(item, DEEPEST) as u64;
        };
        match reply.cast::<PyList>() {
            Ok(list) => list.iter().for_each(|item| add(&item)),
            Err(_) => add(reply),
        }
        anyring_redis_size { is_error: reply.is_instance_of::<PyBaseException>(), ..size }
    }

    fn bytes_in(reply: &Object<'_>, depth: usize) -> usize {
        let inner = |item: Object<'_>| bytes_in(&item, depth - 1);
        if let Ok(bytes) = reply.cast_exact::<PyBytes>() {
            bytes.as_bytes().len()
        } else if let Ok(text) = reply.cast::<PyString>() {
            text.to_str().map_or(0, str::len)
        } else if depth == 0 || reply.is_none() {
            0
        } else if let Ok(list) = reply.cast::<PyList>() {
            list.iter().map(inner).sum()
        } else if let Ok(tuple) = reply.cast::<PyTuple>() {
            tuple.iter().map(inner).sum()
        } else if let Ok(dict) = reply.cast::<PyDict>() {
            dict.iter().map(|(key, value)| inner(key) + inner(value)).sum()
        } else {
            reply.cast::<PySet>().map_or(0, |set| set.iter().map(inner).sum())
        }
    }

    /// Threads may share it. No Python code can run while its lock is held.
    #[pyclass(frozen)]
    struct Dispatcher(Mutex<redis::Dispatcher>);

    impl Dispatcher {
        fn inner(&self) -> MutexGuard<'_, redis::Dispatcher> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        }
    }

    #[pymethods]
    impl Dispatcher {
        #[new]
        fn new(router: &Router, ordered: bool) -> PyResult<Self> {
            redis::Dispatcher::new(&router.0, ordered).raise().map(Mutex::new).map(Self)
        }

        fn submit(
            &self,
            ticket: u64,
            commands: &Bound<'_, PyList>,
            manner: u32,
            watched: Option<&[u8]>,
            now: f64,
        ) -> PyResult<Option<u32>> {
            let commands = read(commands)?;
            let server = self.inner().submit(ticket, &commands, manner, watched, now);
            server.raise()
        }

        fn submit_repair(&self, ticket: u64, server: u32) -> PyResult<()> {
            let submitted = self.inner().submit_repair(ticket, server);
            submitted.raise()
        }

        fn measure(&self, ticket: u64, server: u32, replies: &Bound<'_, PyList>) {
            let sizes = Vec::from_iter(replies.iter().map(|reply| size(&reply)));
            self.inner().measure(ticket, server, &sizes);
        }

        fn finish(&self, ticket: u64, server: u32, reply: &Object<'_>, now: f64) -> bool {
            let (size, mut dispatcher) = (size(reply), self.inner());
            dispatcher.measure(ticket, server, &[size]);
            dispatcher.finish(ticket, server, now)
        }

        /// `commands` are those that were submitted.
        fn advance<'py>(
            &self,
            ticket: u64,
            commands: &Bound<'py, PyList>,
            now: f64,
        ) -> PyResult<Object<'py>> {
            let (py, progress) = (commands.py(), self.inner().advance(ticket, now));
            let redis::Progress { steps, replies, has_failed, woken } = progress.raise()?;
            let steps = steps.into_iter().map(|each| step(each, commands));
            let replies = replies.map(|all| all.into_iter().map(|each| reply(py, each)).collect());
            let replies: Option<Vec<_>> = Option::<PyResult<_>>::transpose(replies)?;
            (steps.collect::<PyResult<Vec<_>>>()?, replies, has_failed, woken).into_bound_py_any(py)
        }

        fn report(
            &self,
            ticket: u64,
            server: u32,
            outcome: u32,
            told: &Bound<'_, PyList>,
            now: f64,
        ) -> PyResult<bool> {
            let mut texts = Commands::default();
            if !told.is_empty() {
                texts.start_command();
                told.iter().try_for_each(|text| push(&mut texts, &text))?;
            }
            Ok(self.inner().report(ticket, server, outcome, &texts.words(), now))
        }

        fn cancel(&self, ticket: u64) -> PyResult<()> {
            let cancelled = self.inner().cancel(ticket);
            cancelled.raise()
        }
    }

    /// `given` is the caller's command, if any of the words are from one.
    fn line<'py>(words: Vec<Word>, given: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
        let words = words.into_iter().map(|word| match word {
            Word::Given(position) => given.get_item(position as usize),
            Word::Own(text) => Ok(PyBytes::new(given.py(), &text).into_any()),
        });
        PyTuple::new(given.py(), words.collect::<PyResult<Vec<_>>>()?)
    }

    fn step<'py>(step: Step, commands: &Bound<'py, PyList>) -> PyResult<Object<'py>> {
        let py = commands.py();
        let own = step.own.into_iter().map(|words| line(words, &PyTuple::empty(py)));
        let numbers = PyList::new(py, step.shares.iter().map(|(number, _)| number))?;
        let shares = step.shares.into_iter().map(|(number, words)| {
            let given = commands.get_item(number as usize)?.cast_into::<PyTuple>()?;
            if words.is_empty() { Ok(given) } else { line(words, &given) }
        });
        let (own, shares) =
            (own.collect::<PyResult<Vec<_>>>()?, shares.collect::<PyResult<Vec<_>>>()?);
        let Step { server, first_slot, is_probe, is_transaction, is_watched, .. } = step;
        let Step { peeks, block_time, delay, .. } = step;
        (
            server,
            own,
            numbers,
            shares,
            first_slot,
            is_probe,
            is_transaction,
            is_watched,
            peeks,
            block_time,
            delay,
        )
            .into_bound_py_any(py)
    }

    fn reply(py: Python<'_>, reply: Reply) -> PyResult<Object<'_>> {
        match reply {
            Reply::Whole(slot) => slot.into_bound_py_any(py),
            Reply::Made { recipe, slots, positions, server, text } => {
                (recipe, slots, positions, server, text).into_bound_py_any(py)
            }
        }
    }

    #[pyfunction]
    fn pack<'py>(commands: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(commands.py(), &read(commands)?.packed()))
    }

    /// A server, or why there is none.
    #[pyfunction]
    fn place<'py>(py: Python<'py>, router: &Router, key: &[u8], now: f64) -> PyResult<Object<'py>> {
        match anyring::safe::client::place(&router.0, key, now).raise()? {
            Ok(server) => server.into_bound_py_any(py),
            Err(message) => message.into_bound_py_any(py),
        }
    }

    #[pyfunction]
    fn url_settings_json(name: &str) -> PyResult<String> {
        redis::url_settings_json(name).raise()
    }
}
