//! One socket, with or without TLS. Only [`Stream::read_soon`] ever waits for it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::ToSocketAddrs;
use std::time::Duration;

use anyring_cache::engine::Endpoint;
use rustix::event::{PollFd, PollFlags};
use rustls::ClientConnection;
use socket2::{SockAddr, Socket, Type};

/// How long [`Stream::read_soon`] waits, before the system rounds it up.
pub const SOON: Duration = Duration::from_millis(4);

pub struct Stream {
    socket: Socket,
    /// While it connects, the addresses that are left to try, last first.
    untried: Option<Vec<SockAddr>>,
    tls: Option<Box<ClientConnection>>,
    /// What the socket would not take yet. TLS keeps its own.
    unsent: Vec<u8>,
}

/// A host's addresses, last first. It may block.
pub fn resolve(endpoint: &Endpoint) -> io::Result<Vec<SockAddr>> {
    let Some(port) = endpoint.port else { return Ok(vec![SockAddr::unix(&endpoint.host)?]) };
    let addresses = (endpoint.host.as_str(), port).to_socket_addrs()?;
    Ok(addresses.rev().map(SockAddr::from).collect())
}

/// Begins to connect to the first address that does not fail at once.
fn begin(untried: &mut Vec<SockAddr>, mut error: io::Error) -> io::Result<Socket> {
    let connect = |address: &SockAddr| {
        let socket = Socket::new(address.domain(), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        if !address.is_unix() {
            socket.set_tcp_nodelay(true)?;
        }
        let in_progress = Some(rustix::io::Errno::INPROGRESS.raw_os_error());
        match socket.connect(address) {
            // That is Windows's word for it. Elsewhere it means that the server's queue is full.
            Err(error) if cfg!(windows) && error.kind() == ErrorKind::WouldBlock => Ok(socket),
            Err(error) if error.raw_os_error() != in_progress => Err(error),
            _ => Ok(socket),
        }
    };
    while let Some(address) = untried.pop() {
        match connect(&address) {
            Ok(socket) => return Ok(socket),
            Err(latest) => error = latest,
        }
    }
    Err(error)
}

impl Stream {
    pub fn connect(
        mut addresses: Vec<SockAddr>,
        tls: Option<ClientConnection>,
    ) -> io::Result<Self> {
        let socket = begin(&mut addresses, io::Error::other("its name has no address"))?;
        Ok(Self { socket, untried: Some(addresses), tls: tls.map(Box::new), unsent: Vec::new() })
    }

    pub fn is_open(&self) -> bool {
        self.untried.is_none() && !self.tls.as_ref().is_some_and(|tls| tls.is_handshaking())
    }

    pub fn is_stalled(&self) -> bool {
        !self.unsent.is_empty() || self.tls.as_ref().is_some_and(|tls| tls.wants_write())
    }

    /// Whether it may be given to [`Self::read_soon`].
    pub fn can_wait(&self) -> bool {
        cfg!(target_os = "linux") && self.tls.is_none() && self.is_open() && !self.is_stalled()
    }

    /// As [`Self::read`], but it waits a little for the bytes. That costs less than `poll`.
    #[inline]
    pub fn read_soon(&self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        unless_blocked((&self.socket).read(buffer))
    }

    /// What to wait for.
    pub fn interest(&self) -> PollFd<'_> {
        let events = match self.untried {
            Some(_) => PollFlags::OUT,
            None if self.is_stalled() => PollFlags::IN | PollFlags::OUT,
            None => PollFlags::IN,
        };
        PollFd::new(&self.socket, events)
    }

    /// Goes on with connecting or writing, now that the socket is ready for something.
    pub fn advance(&mut self) -> io::Result<()> {
        if let Some(untried) = &mut self.untried {
            if let Some(error) = self.socket.take_error()? {
                self.socket = begin(untried, error)?;
                return Ok(());
            }
            self.untried = None;
            if cfg!(target_os = "linux") {
                self.socket.set_read_timeout(Some(SOON))?;
                self.socket.set_nonblocking(false)?;
            }
        }
        self.flush()
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(tls) = &mut self.tls {
            tls.writer().write_all(bytes)?;
            return self.flush();
        }
        let sent = unless_blocked(AtOnce(&self.socket).write(bytes))?;
        self.unsent.extend_from_slice(&bytes[sent.unwrap_or(0)..]);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let socket = &mut AtOnce(&self.socket);
        if let Some(tls) = &mut self.tls {
            while tls.wants_write() && unless_blocked(tls.write_tls(socket))?.is_some() {}
        } else if !self.unsent.is_empty() {
            let sent = unless_blocked(socket.write(&self.unsent))?;
            self.unsent = self.unsent.split_off(sent.unwrap_or(0));
        }
        Ok(())
    }

    /// How many bytes it read, which is 0 at the end, or None if there are none yet.
    #[inline]
    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let tls = match &mut self.tls {
            _ if self.untried.is_some() => return Ok(None),
            None => return unless_blocked(AtOnce(&self.socket).read(buffer)),
            Some(tls) => tls,
        };
        // rustls would read 4 kB at a time. The larger part has room for all that the smaller can
        // decrypt to, with the start of a record that came before, so poll misses nothing.
        let (plain, sealed) = buffer.split_at_mut(buffer.len() * 2 / 3);
        let mut sealed = match unless_blocked(AtOnce(&self.socket).read(sealed))? {
            Some(count @ 1..) => &sealed[..count],
            nothing => return Ok(nothing),
        };
        let (mut count, mut has_ended) = (0, false);
        while !sealed.is_empty() && tls.read_tls(&mut sealed)? > 0 {
            let waiting = tls.process_new_packets().map_err(io::Error::other)?;
            let end = count + waiting.plaintext_bytes_to_read();
            tls.reader().read_exact(&mut plain[count..end])?;
            (count, has_ended) = (end, waiting.peer_has_closed());
        }
        self.flush().map(|()| (count > 0 || has_ended).then_some(count))
    }
}

/// Reads and writes without waiting. On Linux an open socket blocks, so each call must say that.
///
/// It also raises no SIGPIPE, which would end a program that has not set that signal aside. On
/// Apple's systems the socket was made so.
struct AtOnce<'a>(&'a Socket);

impl Read for AtOnce<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(target_os = "linux")]
        return Ok(rustix::net::recv(self.0, buffer, rustix::net::RecvFlags::DONTWAIT)?.0);
        #[cfg(not(target_os = "linux"))]
        self.0.read(buffer)
    }
}

impl Write for AtOnce<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(all(unix, not(target_vendor = "apple")))]
        return self.0.send_with_flags(bytes, libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT);
        #[cfg(not(all(unix, not(target_vendor = "apple"))))]
        self.0.send(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[inline]
fn unless_blocked(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
