//! A socket with a deadline, so that a server that trickles cannot hold the command for ever.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use anyring_cache::Address;
use socket2::Socket;

use crate::output::text::excerpt;

const LONGEST_LINE: u64 = 8192;
/// Any system's socket takes this much before the other end reads.
const SURELY_BUFFERED: usize = 4096;

pub struct Connection {
    reader: BufReader<Timed>,
    writer: Socket,
    timeout: Duration,
}

struct Timed {
    socket: Socket,
    deadline: Instant,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left =
            self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        // To the system, a wait of 0 has no end.
        self.socket.set_read_timeout(Some(left.max(Duration::from_millis(1))))?;
        self.socket.read(buffer)
    }
}

impl Connection {
    pub fn open(address: Address, timeout: Duration) -> io::Result<Self> {
        let deadline = Instant::now() + timeout;
        let socket = match address {
            Address::Tcp(host, port) => tcp(host, port, timeout)?.into(),
            Address::Socket(path) => {
                let socket = Socket::new(socket2::Domain::UNIX, socket2::Type::STREAM, None)?;
                socket.connect_timeout(&socket2::SockAddr::unix(path)?, timeout)?;
                socket
            }
        };
        socket.set_write_timeout(Some(timeout))?;
        let writer = socket.try_clone()?;
        Ok(Self {
            reader: BufReader::with_capacity(1 << 16, Timed { socket, deadline }),
            writer,
            timeout,
        })
    }

    /// Gives what follows a whole timeout of its own.
    pub fn renewed(&mut self) -> &mut Self {
        self.reader.get_mut().deadline = Instant::now() + self.timeout;
        self
    }

    /// Sends requests, and has `read` take their replies.
    pub fn exchange<T>(
        &mut self,
        requests: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut writer = &self.writer;
        if requests.len() <= SURELY_BUFFERED {
            writer.write_all(requests)?;
            return read(&mut self.reader);
        }
        // memcached reads no more requests while its replies are not taken.
        thread::scope(|scope| {
            scope.spawn(move || writer.write_all(requests));
            // A request that was not sent has no reply, so the reader reports both faults.
            read(&mut self.reader).inspect_err(|_| drop(self.writer.shutdown(Shutdown::Both)))
        })
    }

    /// The rest of a reply that is read bit by bit.
    pub fn replies(&mut self) -> &mut dyn BufRead {
        &mut self.reader
    }
}

fn tcp(host: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut outcome = Err(io::Error::other("its name has no address"));
    for address in (host, port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let stream = outcome?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Reads a line into `buffer`, and gives it without its end.
pub fn line<'b>(replies: &mut dyn BufRead, buffer: &'b mut Vec<u8>) -> io::Result<&'b [u8]> {
    buffer.clear();
    match replies.take(LONGEST_LINE).read_until(b'\n', buffer)? as u64 {
        _ if buffer.ends_with(b"\n") => Ok(buffer.trim_ascii_end()),
        LONGEST_LINE => Err(refusal(buffer)),
        _ => Err(ErrorKind::UnexpectedEof.into()),
    }
}

/// Reads a value of known length, and the line end after it. Memory is taken only as it arrives.
pub fn block(replies: &mut dyn BufRead, length: usize) -> io::Result<Vec<u8>> {
    let whole = length.saturating_add(2);
    let mut bytes = Vec::with_capacity(whole.min(1 << 20));
    if replies.take(whole as u64).read_to_end(&mut bytes)? < whole {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    if !bytes.ends_with(b"\r\n") {
        return Err(io::Error::other("it sent a value of another length than it announced"));
    }
    bytes.truncate(length);
    Ok(bytes)
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The error for a reply that is not the one expected.
pub fn refusal(reply: &[u8]) -> io::Error {
    io::Error::other(format!("it answered {}", excerpt(reply)))
}
