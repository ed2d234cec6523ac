//! Made-up servers, which store the number of the write that made each value.

use std::collections::HashMap;

use anyring_cache::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Up,
    /// It refuses connections, and keeps its data, as behind a broken link.
    Dead,
    /// It takes requests, and runs them when it is next up.
    Frozen,
    /// An old connection loses the next request.
    LosesRequest,
    /// It runs the next request, and the reply is lost.
    LosesReply,
    /// It runs nothing, and answers with errors.
    Refusing,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// Which part of which call it is. None for an invalidation.
    pub id: Option<usize>,
    pub key: Vec<u8>,
    /// What the key holds afterwards, if that changes.
    pub write: Option<Option<usize>>,
}

#[derive(Default)]
pub struct Server {
    pub mode: Mode,
    pub data: HashMap<Vec<u8>, usize>,
    backlog: Vec<Command>,
    /// The id of each command that it has run.
    pub log: Vec<usize>,
}

impl Server {
    /// The outcome, and what each key held before its command.
    pub fn request(&mut self, commands: Vec<Command>) -> (Outcome, Vec<Option<usize>>) {
        let mode = self.mode;
        match mode {
            Mode::Up => {
                return (Outcome::Done, commands.into_iter().map(|c| self.run(c)).collect());
            }
            Mode::Dead => return (Outcome::Unsent, Vec::new()),
            Mode::Refusing => return (Outcome::Refused, Vec::new()),
            Mode::Frozen => self.backlog.extend(commands),
            Mode::LosesRequest => self.set_mode(Mode::Up),
            Mode::LosesReply => {
                self.backlog.extend(commands);
                self.set_mode(Mode::Up);
            }
        }
        (Outcome::Lost, Vec::new())
    }

    pub fn probe(&self) -> Outcome {
        match self.mode {
            Mode::Dead => Outcome::Unsent,
            Mode::Frozen => Outcome::Lost,
            _ => Outcome::Done,
        }
    }

    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
        if mode != Mode::Frozen {
            for command in std::mem::take(&mut self.backlog) {
                self.run(command);
            }
        }
    }

    pub fn restart(&mut self) {
        self.backlog.clear();
        self.data.clear();
        self.mode = Mode::Up;
    }

    fn run(&mut self, Command { id, key, write }: Command) -> Option<usize> {
        self.log.extend(id);
        match write {
            Some(Some(value)) => self.data.insert(key, value),
            Some(None) => self.data.remove(&key),
            None => self.data.get(&key).copied(),
        }
    }
}
