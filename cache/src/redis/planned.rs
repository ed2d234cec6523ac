//! A job's commands, planned and cut into *parts* that each go to one server.

use std::ops::Range;
use std::time::Duration;

use smallvec::SmallVec;

use super::cursor::ScanCursor;
use super::ending::{JobFault, JobFaultKind};
use super::inquiry::Learnt;
use super::table::is_any;
use super::{Few, JobStep, Merge, Plan, Share, Spread, Word, plan};
use crate::{Effect, Router, ServerId};

/// How a job's commands belong together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Manner {
    /// Not at all: it is one command, or a pipeline.
    #[default]
    Plain,
    /// Each server's share is a transaction.
    Transactions,
    /// The whole is one transaction, on one server.
    Transaction,
    /// It is a `WATCH`, or a command that must run on the connection of one.
    Watching,
}

/// What a caller asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobRequest<'a> {
    /// Each command's words. Its keys lack the client's prefix.
    pub commands: &'a [&'a [&'a [u8]]],
    /// How they belong together.
    pub manner: Manner,
    /// One of the keys that the caller is watching. The job must run on that key's server. Later
    /// jobs do not wait for a `WATCH` that has none.
    pub watched: Option<&'a [u8]>,
}

/// Why there is no plan.
pub(super) enum Obstacle {
    /// A server must be asked about the command with this number.
    Unknown(usize),
    Fault(JobFault),
}

impl From<JobFault> for Obstacle {
    fn from(fault: JobFault) -> Self {
        Self::Fault(fault)
    }
}

pub(super) struct PlannedCommand {
    pub plan: Plan,
    pub parts: Range<usize>,
    word_count: u32,
}

pub(super) struct PlannedPart {
    /// None for the part that stands for the watched keys.
    pub command: Option<usize>,
    pub effect: Effect,
    /// For a part with no key.
    pub server: Option<ServerId>,
    /// Their positions among all the keys.
    pub keys: Range<usize>,
    /// The size of its keys and its other arguments.
    pub bytes: u64,
}

#[derive(Default)]
pub(super) struct PlannedJob {
    pub manner: Manner,
    pub commands: Few<PlannedCommand>,
    pub parts: Few<PlannedPart>,
    /// Set if it is a `SCAN`.
    pub cursor: Option<ScanCursor>,
    /// How long a lone pop is to wait this time, if that is not as it was given.
    pub wait: Option<Duration>,
    pub is_watched: bool,
    /// The first command's name, and then the stored keys.
    text: SmallVec<[u8; 64]>,
    name_length: usize,
    keys: Few<Range<usize>>,
    has_prefix: bool,
}

impl PlannedJob {
    pub fn new(request: JobRequest, router: &Router, learnt: &Learnt) -> Result<Self, Obstacle> {
        let JobRequest { commands, manner, watched } = request;
        let name = commands.first().and_then(|words| words.first().copied()).unwrap_or_default();
        let mut planned = Self {
            manner,
            is_watched: manner == Manner::Watching || watched.is_some(),
            name_length: name.len(),
            has_prefix: !router.settings().prefix.is_empty(),
            ..Self::default()
        };
        planned.text.extend_from_slice(name);
        for (number, &words) in commands.iter().enumerate() {
            let is = |name| words.first().is_some_and(|word| is_any(word, &[name]));
            if is("WATCH") && manner != Manner::Watching {
                return Err(malformed("WATCH cannot be queued: give it before MULTI").into());
            }
            let first = planned.parts.len();
            let plan = match is("SCAN") && commands.len() == 1 && manner == Manner::Plain {
                true => planned.add_scan(words, router)?,
                false => planned.add(number, words, router, learnt)?,
            };
            let (parts, word_count) = (first..planned.parts.len(), words.len() as u32);
            planned.commands.push(PlannedCommand { plan, parts, word_count });
        }
        if let Some(key) = watched {
            planned.add_part(None, Effect::Signal, [key], &[], router)?;
        }
        Ok(planned)
    }

    /// A job that sends nothing of a caller's, and has one part for this server.
    pub fn for_server(server: ServerId) -> Self {
        let mut planned = Self::default();
        planned.add_keyless(None, Effect::Read, server);
        planned
    }

    fn add(
        &mut self,
        number: usize,
        words: &[&[u8]],
        router: &Router,
        learnt: &Learnt,
    ) -> Result<Plan, Obstacle> {
        let planned = |info: &[&[u8]]| plan(words, is_cache(router), info).map_err(malformed);
        let mut plan = planned(&[])?;
        if plan.spread == Spread::Unknown {
            plan = planned(&learnt.info(words[0]).ok_or(Obstacle::Unknown(number))?)?;
        }
        if plan.has_counted_pairs {
            plan.spread = Spread::Split(2);
        }
        let (command, effect) = (Some(number), plan.effect);
        match plan.spread {
            Spread::Together => {
                let keys = plan.keys.iter().map(|&at| words[at as usize]);
                self.add_part(command, effect, keys, &words[1..], router)?;
            }
            Spread::Split(width) => {
                for at in plan.keys.iter().map(|&at| at as usize) {
                    let own = &words[at..words.len().min(at + width as usize)];
                    self.add_part(command, effect, [words[at]], own, router)?;
                }
            }
            Spread::Everywhere => {
                router.members().into_iter().for_each(|id| self.add_keyless(command, effect, id));
            }
            Spread::Nowhere(objection) => {
                let name = shown(words.first().copied().unwrap_or_default());
                return Err(
                    JobFault::new(JobFaultKind::CrossNode, format!("{name} {objection}")).into()
                );
            }
            Spread::Unknown => return Err(Obstacle::Unknown(number)),
        }
        Ok(plan)
    }

    fn add_scan(&mut self, words: &[&[u8]], router: &Router) -> Result<Plan, JobFault> {
        let cursor = words.get(1).and_then(|text| ScanCursor::read(text, &router.members()));
        let cursor = cursor.ok_or_else(|| malformed("SCAN has an invalid cursor"))?;
        self.cursor = Some(cursor);
        if let Some(server) = cursor.server {
            self.add_keyless(Some(0), Effect::Read, server);
        }
        // Like `KEYS`, it reads, and may pass over a cache's down servers.
        let like_keys = plan(&[b"KEYS"], is_cache(router), &[]).map_err(malformed)?;
        Ok(Plan { merge: Merge::Last, ..like_keys })
    }

    /// `arguments` are all its words, its keys among them.
    fn add_part<'k>(
        &mut self,
        command: Option<usize>,
        effect: Effect,
        keys: impl IntoIterator<Item = &'k [u8]>,
        arguments: &[&[u8]],
        router: &Router,
    ) -> Result<(), JobFault> {
        let first = self.keys.len();
        for key in keys {
            let start = self.text.len();
            self.text.extend_from_slice(&router.settings().prefix);
            self.text.extend_from_slice(key);
            self.keys.push(start..self.text.len());
            let checked = router.stored_key(&self.text[start..]);
            checked.map_err(|error| JobFault::new(JobFaultKind::BadKey, error.to_string()))?;
        }
        let keys = first..self.keys.len();
        let prefixes = keys.len() * router.settings().prefix.len();
        let bytes = (prefixes + arguments.iter().map(|word| word.len()).sum::<usize>()) as u64;
        self.parts.push(PlannedPart { command, effect, server: None, keys, bytes });
        Ok(())
    }

    fn add_keyless(&mut self, command: Option<usize>, effect: Effect, server: ServerId) {
        self.parts.push(PlannedPart {
            command,
            effect,
            server: Some(server),
            keys: 0..0,
            bytes: 0,
        });
    }

    /// The stored keys of a part.
    pub fn keys(&self, part: usize) -> impl Iterator<Item = &[u8]> {
        self.keys[self.parts[part].keys.clone()].iter().map(|key| &self.text[key.clone()])
    }

    /// The stored key at this position among all.
    pub fn key(&self, position: usize) -> &[u8] {
        &self.text[self.keys[position].clone()]
    }

    pub fn all_keys(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.keys.iter().map(|key| &self.text[key.clone()])
    }

    pub fn name(&self) -> &[u8] {
        &self.text[..self.name_length]
    }

    pub fn is_atomic(&self) -> bool {
        matches!(self.manner, Manner::Transaction | Manner::Watching)
    }

    pub fn only_reads(&self) -> bool {
        self.parts.iter().all(|part| part.effect == Effect::Read)
    }

    pub fn blocks(&self) -> bool {
        self.commands.iter().any(|command| !self.block_time(command).is_zero())
    }

    /// Whether it is one command, which is sent as it was given but for a prefix before word 1.
    pub fn is_lone(&self) -> bool {
        let [command] = &self.commands[..] else { return false };
        let is_whole = self.parts.len() == 1 && (!self.has_prefix || command.plan.keys == [1]);
        is_whole && self.manner == Manner::Plain && self.cursor.is_none()
    }

    fn block_time(&self, command: &PlannedCommand) -> Duration {
        match self.manner {
            // Inside a transaction nothing blocks.
            Manner::Transaction | Manner::Transactions => Duration::ZERO,
            _ => self.wait.or(command.plan.block_time).unwrap_or(JobStep::FOR_EVER),
        }
    }

    /// The runs of these parts that each make one share, with their commands.
    pub fn runs<'p>(&self, parts: &'p [usize]) -> impl Iterator<Item = (usize, &'p [usize])> {
        let runs = parts.chunk_by(|&a, &b| self.parts[a].command == self.parts[b].command);
        runs.filter_map(|run| Some((self.parts[run[0]].command?, run)))
    }

    /// The step that sends these parts.
    pub fn step(&self, server: ServerId, parts: &[usize], first_slot: u32) -> JobStep {
        let mut step = JobStep {
            server,
            first_slot,
            is_transaction: matches!(self.manner, Manner::Transaction | Manner::Transactions),
            is_watched: self.is_watched,
            peeks: self.cursor.is_some() || self.wait.is_some(),
            ..JobStep::default()
        };
        for (number, run) in self.runs(parts) {
            let command = &self.commands[number];
            step.block_time = step.block_time.saturating_add(self.block_time(command));
            let words = match command.plan.spread {
                Spread::Split(width) => self.split_words(command, run, width),
                _ => self.whole_words(command, run[0]),
            };
            step.shares.push(Share { command: number as u32, words });
        }
        step
    }

    fn whole_words(&self, command: &PlannedCommand, part: usize) -> Vec<Word> {
        if !self.has_prefix && self.cursor.is_none() && self.wait.is_none() {
            return Vec::new();
        }
        let mut words: Vec<_> = (0..command.word_count).map(Word::Given).collect();
        for (&at, key) in command.plan.keys.iter().zip(self.keys(part)) {
            words[at as usize] = self.key_word(at, key);
        }
        if let Some(cursor) = self.cursor {
            words[1] = Word::number(cursor.own);
        }
        if let (Some(wait), Some(at)) = (self.wait, command.plan.wait_position)
            && let Some(word) = words.get_mut(at)
        {
            *word = timeout_word(wait);
        }
        words
    }

    fn split_words(&self, command: &PlannedCommand, parts: &[usize], width: u32) -> Vec<Word> {
        let Plan { keys: positions, has_counted_pairs, .. } = &command.plan;
        if !self.has_prefix && parts.len() == positions.len() && parts.is_sorted() {
            return Vec::new();
        }
        let mut words = Vec::with_capacity(1 + parts.len() * width as usize);
        words.push(Word::Given(0));
        words.extend(has_counted_pairs.then(|| Word::number(parts.len())));
        for &part in parts {
            let at = positions[part - command.parts.start];
            words.extend(self.keys(part).map(|key| self.key_word(at, key)));
            words.extend((at + 1..at + width).map(Word::Given));
        }
        let options = positions.last().map_or(0..0, |last| last + width..command.word_count);
        words.extend(options.map(Word::Given));
        words
    }

    fn key_word(&self, position: u32, stored: &[u8]) -> Word {
        if self.has_prefix { Word::New(stored.into()) } else { Word::Given(position) }
    }
}

/// If inlined, the comparison is moved before the test that there is a wait, and users' valgrind
/// reports a jump on uninitialised memory.
#[inline(never)]
fn timeout_word(wait: Duration) -> Word {
    Word::number(if wait == JobStep::FOR_EVER { 0.0 } else { wait.as_secs_f64() })
}

pub(super) fn is_cache(router: &Router) -> bool {
    router.settings().is_cache()
}

/// A command's name, for a message.
pub(super) fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(60)]).to_uppercase()
}

fn malformed(message: impl ToString) -> JobFault {
    JobFault::new(JobFaultKind::Malformed, message.to_string())
}
