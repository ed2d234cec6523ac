//! Asks a server about a command that the table lacks, such as a module's.

use foldhash::HashMap;

use super::ending::{JobFault, JobFaultKind};
use super::job::Job;
use super::planned::{Obstacle, PlannedJob, shown};
use super::table::parse;
use super::{JobRequest, Manner};
use crate::{Router, ServerId};

/// What servers have said of commands, by name in upper case, as [`super::plan`] takes it.
#[derive(Default)]
pub(super) struct Learnt(HashMap<Vec<u8>, Vec<Vec<u8>>>);

impl Learnt {
    pub fn info(&self, name: &[u8]) -> Option<Vec<&[u8]>> {
        Some(self.0.get(&name.to_ascii_uppercase())?.iter().map(Vec::as_slice).collect())
    }

    /// `COMMAND INFO` gives the name, the arity, the flags, and three numbers for the keys.
    fn add(&mut self, name: &[u8], told: &[Vec<u8>]) -> Option<()> {
        let rest = told.get(2..)?;
        let (flags, rest) =
            rest.split_at(rest.iter().position(|text| parse::<i64>(text).is_some())?);
        self.0.insert(name.to_ascii_uppercase(), [rest.get(..3)?, flags].concat());
        Some(())
    }
}

/// A request that cannot be planned yet.
pub(super) struct Inquiry {
    commands: Vec<Vec<Vec<u8>>>,
    manner: Manner,
    watched: Option<Vec<u8>>,
    /// The command that is asked about, and the servers that are left to ask, from the last.
    asking: Option<(usize, Vec<ServerId>)>,
}

pub(super) enum Next {
    Ask(Job),
    Run(Job),
}

impl Inquiry {
    pub fn new(request: JobRequest) -> Self {
        let owned = |words: &&[&[u8]]| words.iter().map(|word| word.to_vec()).collect();
        let commands = request.commands.iter().map(owned).collect();
        Self {
            commands,
            manner: request.manner,
            watched: request.watched.map(Vec::from),
            asking: None,
        }
    }

    /// What follows the job that it last gave.
    pub fn next(
        &mut self,
        last: &Job,
        router: &Router,
        learnt: &mut Learnt,
    ) -> Result<Next, JobFault> {
        if let Some((number, servers)) = self.asking.take() {
            let name = &self.commands[number][0];
            match last.ending() {
                Ok(_) => learnt.add(name, &last.told).ok_or_else(|| {
                    let message = format!("ERR unknown command '{}'", shown(name));
                    JobFault::new(JobFaultKind::UnknownCommand, message)
                })?,
                Err(fault) if fault.kind == JobFaultKind::Refused || servers.is_empty() => {
                    return Err(fault);
                }
                Err(_) => return self.ask(number, servers),
            }
        }
        let words: Vec<Vec<_>> =
            self.commands.iter().map(|words| words.iter().map(Vec::as_slice).collect()).collect();
        let commands: Vec<_> = words.iter().map(Vec::as_slice).collect();
        let request = JobRequest {
            commands: &commands,
            manner: self.manner,
            watched: self.watched.as_deref(),
        };
        match PlannedJob::new(request, router, learnt) {
            Ok(planned) => Ok(Next::Run(Job::new(planned))),
            Err(Obstacle::Fault(fault)) => Err(fault),
            Err(Obstacle::Unknown(number)) => {
                // Its first argument is likely its key, and another server's death must not delay it.
                let likely =
                    router.route(&[&router.settings().prefix, commands[number][1]].concat());
                let mut servers = router.members();
                servers.sort_by_key(|&server| Some(server) == likely);
                self.ask(number, servers)
            }
        }
    }

    fn ask(&mut self, number: usize, mut servers: Vec<ServerId>) -> Result<Next, JobFault> {
        let none = || JobFault::new(JobFaultKind::Unavailable, "the client has no server".into());
        let server = servers.pop().ok_or_else(none)?;
        self.asking = Some((number, servers));
        let name = self.commands[number][0].clone();
        Ok(Next::Ask(Job::asking(server, vec![b"COMMAND".into(), b"INFO".into(), name])))
    }
}
