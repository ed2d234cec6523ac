//! The memcached client, and its engine for a host that has the sockets.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use super::client::{Router, Settings};
use super::{Key, Result, Ring, c_text, call, check, take, take_text};
use crate::anyring_order_kind::*;
use crate::*;

/// memcached's commands, by the names that a binding gives them.
pub const VERBS: [(&str, u32); 17] = [
    ("GET", ANYRING_VERB_GET),
    ("GETS", ANYRING_VERB_GETS),
    ("GAT", ANYRING_VERB_GAT),
    ("GATS", ANYRING_VERB_GATS),
    ("SET", ANYRING_VERB_SET),
    ("ADD", ANYRING_VERB_ADD),
    ("REPLACE", ANYRING_VERB_REPLACE),
    ("APPEND", ANYRING_VERB_APPEND),
    ("PREPEND", ANYRING_VERB_PREPEND),
    ("CAS", ANYRING_VERB_CAS),
    ("DELETE", ANYRING_VERB_DELETE),
    ("TOUCH", ANYRING_VERB_TOUCH),
    ("INCR", ANYRING_VERB_INCR),
    ("DECR", ANYRING_VERB_DECR),
    ("FLUSH_ALL", ANYRING_VERB_FLUSH_ALL),
    ("STATS", ANYRING_VERB_STATS),
    ("VERSION", ANYRING_VERB_VERSION),
];

/// Surrounds each wait of a blocking call, as [`anyring_wait`] does.
pub type Wait = fn(&mut (dyn FnMut() + Send)) -> bool;

/// As [`anyring_client_options`], for a host that has its own TLS and its own worker.
#[derive(Default)]
#[allow(missing_docs, reason = "the fields are those of `anyring_client_options`")]
pub struct Options<'a> {
    pub settings: Settings<'a>,
    pub adapt: bool,
    pub username: &'a [u8],
    pub password: &'a [u8],
    pub connect_timeout: f64,
    pub idle_timeout: f64,
    pub max_idle: usize,
    pub flush_on_return: bool,
    pub wait: Option<Wait>,
}

impl Options<'_> {
    pub(super) fn lend<T>(
        &self,
        work: impl FnOnce(&anyring_client_options) -> Result<T>,
    ) -> Result<T> {
        self.settings.lend(|settings| {
            let options = anyring_client_options {
                settings,
                adapt: self.adapt,
                username: Key::new(self.username).raw,
                password: Key::new(self.password).raw,
                tls: false,
                cacert: null(),
                cert: null(),
                key: null(),
                connect_timeout: self.connect_timeout,
                idle_timeout: self.idle_timeout,
                max_idle: self.max_idle,
                flush_on_return: self.flush_on_return,
                no_thread: true,
                wait: self.wait.map(|_| wait_with as _),
                wait_context: self.wait.map_or(null_mut(), |wait| wait as *mut c_void),
            };
            work(&options)
        })
    }
}

/// One key and what goes with it, laid out as C takes them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Item<'a>(anyring_operand, PhantomData<&'a [u8]>);

impl<'a> Item<'a> {
    /// `number` is a token, or an amount to count by.
    #[inline]
    pub fn new(key: &'a [u8], value: &'a [u8], flags: u32, number: u64) -> Self {
        let (key, value) = (Key::new(key).raw, Key::new(value).raw);
        Self(anyring_operand { key, value, flags, number }, PhantomData)
    }
}

/// As [`anyring_request`].
#[derive(Clone, Copy, Default)]
#[allow(missing_docs, reason = "the fields are those of `anyring_request`")]
pub struct Request<'a> {
    pub verb: u32,
    pub items: &'a [Item<'a>],
    pub expiry: i64,
    pub initial: Option<u64>,
    pub no_reply: bool,
}

impl Request<'_> {
    #[inline]
    fn raw(&self) -> anyring_request {
        let Self { verb, items, expiry, initial, no_reply } = *self;
        let (items, count) = (items.as_ptr().cast(), items.len());
        let (has_initial, initial) = (initial.is_some(), initial.unwrap_or_default());
        anyring_request { verb, items, count, expiry, has_initial, initial, no_reply }
    }
}

/// As [`anyring_reply`].
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields are those of `anyring_reply`")]
pub struct Reply<'a> {
    pub result: anyring_result,
    pub data: &'a [u8],
    pub flags: u32,
    pub number: u64,
    pub server: u32,
}

/// As [`anyring_fault`].
#[allow(missing_docs, reason = "the fields are those of `anyring_fault`")]
pub struct Fault<'a> {
    pub reason: anyring_reason,
    pub message: &'a str,
    pub cause: anyring_cause,
    pub code: i32,
    pub cause_text: &'a str,
}

/// The replies to one call.
#[derive(Clone, Copy)]
pub struct Replies<'a>(&'a anyring_replies);

/// Bytes that the library has lent.
#[inline]
unsafe fn lent<'a>(bytes: anyring_key) -> &'a [u8] {
    unsafe { std::slice::from_raw_parts(bytes.data.cast(), bytes.len) }
}

unsafe fn lent_text<'a>(text: anyring_key) -> &'a str {
    str::from_utf8(unsafe { lent(text) }).unwrap_or_default()
}

impl<'a> Replies<'a> {
    /// The reply for the item at this position.
    #[inline]
    pub fn get(self, index: usize) -> Option<Reply<'a>> {
        let mut out = MaybeUninit::uninit();
        unsafe {
            let status = anyring_replies_get(Some(self.0), index, out.as_mut_ptr());
            (status == anyring_status::ANYRING_OK).then(|| {
                let anyring_reply { result, data, flags, number, server } = out.assume_init();
                Reply { result, data: lent(data), flags, number, server }
            })
        }
    }

    /// All of them, in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Reply<'a>> {
        (0..anyring_replies_count(Some(self.0))).map_while(move |index| self.get(index))
    }

    /// Why the item at this position failed, if it did.
    pub fn fault(self, index: usize) -> Option<Fault<'a>> {
        let mut out = MaybeUninit::uninit();
        unsafe {
            check(anyring_replies_fault(Some(self.0), index, out.as_mut_ptr())).ok()?;
            let anyring_fault { reason, message, cause, code, cause_text } = out.assume_init();
            let (message, cause_text) = (lent_text(message), lent_text(cause_text));
            Some(Fault { reason, message, cause, code, cause_text })
        }
    }
}

/// Room for the replies to blocking calls.
pub struct Room(Box<anyring_replies>);

impl Room {
    /// An empty one.
    pub fn new() -> Result<Self> {
        take(|out, error| unsafe { anyring_replies_new(out, error) }).map(Self)
    }
}

/// A memcached client. It starts no thread.
pub struct Client(pub(super) Box<anyring_client>);

unsafe extern "C" fn wait_with(
    context: *mut c_void,
    block: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
) -> bool {
    let wait = unsafe { std::mem::transmute::<*mut c_void, Wait>(context) };
    let argument = argument.expose_provenance();
    wait(&mut || unsafe { block(std::ptr::with_exposed_provenance_mut(argument)) })
}

impl Client {
    /// A client of the ring's nodes.
    pub fn new(ring: &Ring, options: &Options) -> Result<Self> {
        options.lend(|options| {
            take(|out, error| unsafe {
                anyring_client_new(ring.handle(), Some(options), out, error)
            })
            .map(Self)
        })
    }

    #[inline]
    fn handle(&self) -> Option<&anyring_client> {
        Some(&self.0)
    }

    /// Runs a request on the library's own sockets, and waits for it.
    #[inline]
    pub fn run<'r>(&self, request: Request, room: &'r mut Room) -> Result<Replies<'r>> {
        call(|error| unsafe {
            anyring_client_run(self.handle(), Some(&request.raw()), Some(&mut room.0), error)
        })?;
        Ok(Replies(&room.0))
    }

    /// Changes the servers. Each ring comes with its `adapt`.
    pub fn set_servers(&self, new: (&Ring, bool), previous: Option<(&Ring, bool)>) -> Result<()> {
        let (old, adapt_old) = previous.map_or((None, false), |(old, adapt)| (old.handle(), adapt));
        call(|error| unsafe {
            anyring_client_set_servers(self.handle(), new.0.handle(), new.1, old, adapt_old, error)
        })
    }

    /// Gives one server a login of its own.
    pub fn set_login(&self, name: &str, username: &[u8], password: &[u8]) -> Result<()> {
        let (name, username, password) = (c_text(name)?, Key::new(username), Key::new(password));
        call(|error| unsafe {
            anyring_client_set_login(
                self.handle(),
                name.as_ptr(),
                username.raw,
                password.raw,
                error,
            )
        })
    }

    /// Its router, for its ring, its members and their health.
    pub fn router(&self) -> Result<Router> {
        take(|out, error| unsafe { anyring_client_router(self.handle(), out, error) }).map(Router)
    }

    /// Takes a server out of use for at least so many seconds.
    pub fn mark_down(&self, server: u32, time: f64) -> Result<()> {
        check(anyring_client_mark_down(self.handle(), server, time))
    }

    /// Whether some server is down or has hints.
    #[inline]
    pub fn needs_repair(&self) -> bool {
        anyring_client_needs_repair(self.handle())
    }

    /// Whether [`Self::next_change`] has something.
    #[inline]
    pub fn has_changes(&self) -> bool {
        anyring_client_has_changes(self.handle())
    }

    /// The oldest news of a server that went or returned, as JSON.
    pub fn next_change(&self) -> Option<String> {
        let text = take_text(|out, error| unsafe {
            anyring_client_next_change(self.handle(), out, error)
        });
        text.ok().filter(|text| !text.is_empty())
    }

    /// Lets go of a parent process's connections and repairs, if this is a child.
    pub fn notice_fork(&self) -> Result<()> {
        check(anyring_client_notice_fork(self.handle()))
    }

    /// Closes the connections of blocking calls.
    pub fn close(&self) -> Result<()> {
        check(anyring_client_close(self.handle()))
    }
}

/// What a host must do. [`anyring_order_kind`] describes each.
#[allow(missing_docs, reason = "`anyring_order_kind` has the words")]
pub enum Order<'a> {
    Open { connection: u32, host: &'a str, port: Option<u16>, tls: bool },
    Check { connection: u32 },
    Write { connection: u32, bytes: &'a [u8] },
    Close { connection: u32 },
    Wake { delay: f64 },
    Done { call: u32, replies: Replies<'a> },
}

/// The calls and connections of one thread or event loop.
pub struct Engine(Box<anyring_engine>);

impl Engine {
    /// An engine with no connections. A `worker` also runs the client's repairs.
    pub fn new(client: &Client, worker: bool) -> Result<Self> {
        take(|out, error| unsafe { anyring_engine_new(client.handle(), worker, out, error) })
            .map(Self)
    }

    /// An engine that shares parked connections with this one.
    pub fn sibling(&self) -> Result<Self> {
        take(|out, error| unsafe { anyring_engine_new_sibling(Some(&self.0), out, error) })
            .map(Self)
    }

    #[inline]
    fn handle(&mut self) -> Option<&mut anyring_engine> {
        Some(&mut self.0)
    }

    /// Makes a call, and gives its id.
    #[inline]
    pub fn submit(&mut self, request: Request) -> Result<u32> {
        let mut id = 0;
        call(|error| unsafe {
            anyring_engine_submit(self.handle(), Some(&request.raw()), &raw mut id, error)
        })?;
        Ok(id)
    }

    /// The next order.
    #[inline]
    pub fn next_order(&mut self) -> Option<Order<'_>> {
        let mut out = MaybeUninit::uninit();
        unsafe {
            let kind = anyring_engine_next(self.handle(), out.as_mut_ptr());
            let anyring_order { id: connection, bytes, port, tls, delay, replies } =
                out.assume_init();
            Some(match kind {
                ANYRING_ORDER_NONE => return None,
                ANYRING_ORDER_OPEN => Order::Open {
                    connection,
                    host: lent_text(bytes),
                    port: port.try_into().ok(),
                    tls,
                },
                ANYRING_ORDER_CHECK => Order::Check { connection },
                ANYRING_ORDER_WRITE => Order::Write { connection, bytes: lent(bytes) },
                ANYRING_ORDER_CLOSE => Order::Close { connection },
                ANYRING_ORDER_WAKE => Order::Wake { delay },
                ANYRING_ORDER_DONE => Order::Done { call: connection, replies: Replies(&*replies) },
            })
        }
    }

    /// The connection is open.
    pub fn opened(&mut self, connection: u32) -> Result<()> {
        check(anyring_engine_opened(self.handle(), connection))
    }

    /// These bytes came. None at all is the connection's end.
    #[inline]
    pub fn received(&mut self, connection: u32, bytes: &[u8]) -> Result<()> {
        let anyring_key { data, len } = Key::new(bytes).raw;
        check(unsafe { anyring_engine_received(self.handle(), connection, data, len) })
    }

    /// The socket can take no more for now, or else it has taken all that had to wait.
    pub fn stalled(&mut self, connection: u32, is_stalled: bool) -> Result<()> {
        check(anyring_engine_stalled(self.handle(), connection, is_stalled))
    }

    /// The socket failed. `code` is an `errno`, or 0, or a number of the host's own below 0.
    pub fn failed(&mut self, connection: u32, code: i32, why: &str) -> Result<()> {
        let why = crate::boundary::c_string(why);
        check(unsafe { anyring_engine_failed(self.handle(), connection, code, why.as_ptr()) })
    }

    /// Lets time pass.
    pub fn tick(&mut self) -> Result<()> {
        check(anyring_engine_tick(self.handle()))
    }

    /// Runs every repair now.
    pub fn repair(&mut self) -> Result<()> {
        check(anyring_engine_repair(self.handle()))
    }

    /// Whether any call, repair or write is under way.
    #[inline]
    pub fn is_busy(&self) -> bool {
        anyring_engine_is_busy(Some(&self.0))
    }

    /// Leaves its connections to its siblings.
    pub fn park(&mut self) -> Result<()> {
        check(anyring_engine_park(self.handle()))
    }

    /// Closes its connections and its siblings', each once it is idle.
    pub fn close(&mut self) -> Result<()> {
        check(anyring_engine_close(self.handle()))
    }
}
