//! Made-up memcached servers, which read and write both protocols in bytes.

use std::collections::BTreeMap;

pub const USER: &str = "user";
pub const PASSWORD: &str = "secret";
const BINARY_MAGIC: u8 = 0x80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Up,
    /// It refuses connections, and keeps its data, as behind a broken link.
    Dead,
    /// It takes connections and requests, and runs them when it is next up.
    Frozen,
    /// It runs nothing, and answers with errors.
    Refusing,
}

/// As in memcached, a server with a login speaks only that login's protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gate {
    #[default]
    Open,
    TextLogin,
    Sasl,
}

/// One command, in either protocol.
#[derive(Debug, Default)]
pub struct Request {
    pub verb: String,
    pub keys: Vec<Vec<u8>>,
    pub value: Vec<u8>,
    is_quiet: bool,
    /// In the binary protocol, its opcode and the number to give back.
    packet: Option<(u8, [u8; 4])>,
}

/// The command that the bytes start with, and its length, if all of it has come.
pub fn parse(bytes: &[u8]) -> Option<(Request, usize)> {
    if *bytes.first()? == BINARY_MAGIC { parse_packet(bytes) } else { parse_text(bytes) }
}

fn parse_text(bytes: &[u8]) -> Option<(Request, usize)> {
    let start = memchr::memchr(b'\n', bytes)? + 1;
    let line = str::from_utf8(&bytes[..start]).unwrap().strip_suffix("\r\n").unwrap();
    let words: Vec<_> = line.split(' ').collect();
    let (verb, is_quiet) = (words[0].into(), line.ends_with(" noreply"));
    let (keys, value, end) = match words[..] {
        ["get", ref keys @ ..] => (keys, &b""[..], start),
        ["delete", ..] => (&words[1..2], &b""[..], start),
        ["set" | "add" | "append", _, _, _, length, ..] => {
            let end = start + length.parse::<usize>().unwrap() + 2;
            (&words[1..2], bytes.get(start..end)?.strip_suffix(b"\r\n").unwrap(), end)
        }
        _ => panic!("no such command was asked for: {line:?}"),
    };
    let keys = keys.iter().map(|&key| key.into()).collect();
    Some((Request { verb, keys, value: value.into(), is_quiet, packet: None }, end))
}

fn parse_packet(bytes: &[u8]) -> Option<(Request, usize)> {
    let header = bytes.first_chunk::<24>()?;
    let end = 24 + u32::from_be_bytes(header[8..12].try_into().unwrap()) as usize;
    let body = &bytes.get(24..end)?[header[4].into()..];
    let (key, value) = body.split_at(u16::from_be_bytes([header[2], header[3]]).into());
    let verb = match header[1] {
        0x00 | 0x09 => "get",
        0x01 => "set",
        0x02 => "add",
        0x04 => "delete",
        0x0e => "append",
        0x21 => "sasl",
        opcode => panic!("no such command was asked for: {opcode}"),
    };
    let (verb, keys, is_quiet) = (verb.into(), vec![key.into()], header[1] == 0x09);
    let packet = Some((header[1], header[12..16].try_into().unwrap()));
    Some((Request { verb, keys, value: value.into(), is_quiet, packet }, end))
}

#[derive(Default)]
pub struct Server {
    pub mode: Mode,
    pub gate: Gate,
    pub data: BTreeMap<Vec<u8>, Vec<u8>>,
}

/// What became of a request.
#[derive(PartialEq, Eq)]
pub enum Fate {
    Run,
    NotRun,
    HungUp,
}

impl Server {
    /// Appends its reply to `out`.
    pub fn serve(&mut self, request: &Request, is_logged_in: &mut bool, out: &mut Vec<u8>) -> Fate {
        let (verb, key, value) = (&*request.verb, &request.keys[0], &request.value);
        match (self.gate, request.packet) {
            (Gate::Open, _) if verb == "sasl" => answer(request, "", 0x81, out),
            (Gate::Sasl, None) => return Fate::HungUp,
            (Gate::Sasl, _) if !*is_logged_in => {
                assert_eq!((verb, &value[..]), ("sasl", format!("\0{USER}\0{PASSWORD}").as_ref()));
                *is_logged_in = true;
                answer(request, "", 0, out);
            }
            (Gate::TextLogin, None) if !*is_logged_in && verb == "set" => {
                assert_eq!(value, format!("{USER} {PASSWORD}").as_bytes());
                *is_logged_in = true;
                answer(request, "STORED", 0, out);
            }
            (Gate::TextLogin, _) if !*is_logged_in => {
                out.extend(b"CLIENT_ERROR unauthenticated\r\n");
            }
            _ if self.mode == Mode::Refusing && verb != "get" => {
                // memcached tells of this even when it was asked for no reply.
                let loud = Request { packet: request.packet, ..Request::default() };
                answer(&loud, "SERVER_ERROR out of memory", 0x82, out);
            }
            _ if verb == "get" => self.fetch(request, out),
            _ => {
                let (line, status) = write(&mut self.data, verb, key, value);
                answer(request, line, status, out);
                return Fate::Run;
            }
        }
        Fate::NotRun
    }

    fn fetch(&self, request: &Request, out: &mut Vec<u8>) {
        for key in &request.keys {
            match (self.data.get(key), request.packet) {
                (Some(value), Some(packet)) => write_packet(packet, 0, &[0; 4], value, out),
                (None, Some(packet)) if !request.is_quiet => write_packet(packet, 1, b"", b"", out),
                (Some(value), None) => {
                    let sizes = format!(" 0 {}\r\n", value.len());
                    out.extend([b"VALUE ", &key[..], sizes.as_bytes(), value, b"\r\n"].concat());
                }
                _ => {}
            }
        }
        if request.packet.is_none() {
            out.extend(b"END\r\n");
        }
    }
}

/// Carries out a write, and gives its reply in the text protocol and in the binary one.
pub fn write(
    data: &mut BTreeMap<Vec<u8>, Vec<u8>>,
    verb: &str,
    key: &[u8],
    value: &[u8],
) -> (&'static str, u16) {
    match (verb, data.get_mut(key)) {
        ("delete", None) => return ("NOT_FOUND", 1),
        ("add", Some(_)) => return ("NOT_STORED", 2),
        ("append", None) => return ("NOT_STORED", 5),
        ("append", Some(old)) => old.extend(value),
        ("delete", Some(_)) => drop(data.remove(key)),
        _ => drop(data.insert(key.into(), value.into())),
    }
    (if verb == "delete" { "DELETED" } else { "STORED" }, 0)
}

fn answer(request: &Request, line: &str, status: u16, out: &mut Vec<u8>) {
    match request.packet {
        Some(packet) => write_packet(packet, status, b"", b"", out),
        None if request.is_quiet => {}
        None => out.extend([line, "\r\n"].concat().bytes()),
    }
}

fn write_packet(to: (u8, [u8; 4]), status: u16, extras: &[u8], value: &[u8], out: &mut Vec<u8>) {
    out.extend([0x81, to.0, 0, 0, extras.len() as u8, 0]);
    out.extend(status.to_be_bytes());
    out.extend(((extras.len() + value.len()) as u32).to_be_bytes());
    out.extend([&to.1[..], &[0; 8], extras, value].concat());
}
