//! The `anyring` command. It is a library so that the Python and npm packages can run it too.

mod balance;
mod commands;
mod error;
mod input;
mod migration;
mod net;
mod output;
mod plots;
mod snippets;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{diff, identify, locate, migrate, schemes, shares};
use error::{Failure, Result};
use output::{Output, Status, note};

/// Readers of users' files, for fuzzing. Not a stable interface.
#[doc(hidden)]
pub mod readers {
    pub use crate::input::observations::parse as observations;
}

/// Find a key's server, preview or carry out a change, or identify a cluster's scheme.
#[derive(Parser)]
#[command(name = "anyring", version, args_override_self = true, disable_help_subcommand = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Name the node of each key
    Where(locate::Arguments),
    /// Show each node's share of the keys, and flag a lopsided pool
    Shares(shares::Arguments),
    /// Show which keys a change of servers or of scheme moves
    Diff(Box<diff::Arguments>),
    /// Move the keys that a change puts on another server
    Migrate(Box<migrate::Arguments>),
    /// Find the scheme that a cluster uses, from where its keys are
    Identify(identify::Arguments),
    /// List the schemes, or show one's options
    Schemes(schemes::Arguments),
    /// Print the script that makes a shell complete this command's arguments
    Completions { shell: clap_complete::Shell },
}

/// Runs the command on the process's standard streams, and gives its exit status. The arguments
/// are those after the program's name.
///
/// Signals are the caller's: SIGINT is to end the process, and SIGPIPE to be ignored.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = Output::open().and_then(|mut out| {
        let status = dispatch(arguments, &mut out);
        let flushed = out.flush();
        let status = status?;
        flushed?;
        Ok(status)
    });
    let status = outcome.unwrap_or_else(|failure| match failure {
        Failure::ClosedPipe => Status::ClosedPipe,
        Failure::Message(message) => {
            note(&format!("anyring: {message}"));
            Status::Error
        }
    });
    status as u8
}

fn dispatch(arguments: impl IntoIterator<Item = OsString>, out: &mut Output) -> Result<Status> {
    let words: Vec<_> = ["anyring".into()].into_iter().chain(arguments).collect();
    let command = match Arguments::try_parse_from(words) {
        Ok(Arguments { command }) => command,
        Err(error) if error.use_stderr() => {
            without_passwords(error).to_string().lines().for_each(note);
            return Ok(Status::Error);
        }
        Err(help) => {
            write!(out, "{help}")?;
            return Ok(Status::Done);
        }
    };
    match command {
        Command::Where(arguments) => locate::run(arguments, out),
        Command::Shares(arguments) => shares::run(arguments, out),
        Command::Diff(arguments) => diff::run(*arguments, out),
        Command::Migrate(arguments) => migrate::run(*arguments, out),
        Command::Identify(arguments) => identify::run(arguments, out),
        Command::Schemes(arguments) => schemes::run(arguments, out),
        Command::Completions { shell } => {
            // The generator panics if a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut completable(), "anyring", &mut script);
            out.write_all(&script)?;
            Ok(Status::Done)
        }
    }
}

/// A refusal quotes the argument at fault, which may be a server's URL.
fn without_passwords(mut error: clap::Error) -> clap::Error {
    use clap::error::{ContextKind::*, ContextValue};

    for kind in [InvalidArg, InvalidSubcommand, InvalidValue] {
        if let Some(ContextValue::String(text)) = error.get(kind) {
            let shown = anyring_core::hide_password(text).into_owned();
            error.insert(kind, ContextValue::String(shown));
        }
    }
    error
}

/// The arguments with the schemes' names to offer. In parsing, the core has better words for a
/// wrong name.
fn completable() -> clap::Command {
    let names = || anyring_core::schemes().iter().map(|scheme| scheme.name()).collect::<Vec<_>>();
    Arguments::command().mut_subcommands(|command| {
        command.mut_args(|argument| match argument.get_id().as_str() {
            "scheme" | "new_scheme" => argument.value_parser(names()),
            _ => argument,
        })
    })
}

#[test]
fn the_arguments_are_consistent() {
    completable().debug_assert();
}
