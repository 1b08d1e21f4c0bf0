//! The command line.

mod archive;
mod changed;
mod check;
mod confine;
mod diff;
mod init;
mod inspect;
mod list;
mod merge;
mod options;
mod prove;
mod replay;
mod report;
mod run;
mod sample;
mod selection;
mod source;
mod sql;
mod verdicts;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::fmt::time::uptime;

use crate::confine::supervisor;
use crate::error::{Exit, Result};
use crate::instrument::wrapper;
use crate::render::escape::terminal;

const EXIT_CODES: &str = "Exit codes: 0 pass; 1 the guard fails; 2 bad usage or an unreadable file; \
    3 incomplete evidence; 4 the build or a test failed. Where several apply: 2, 4, 3, 1.";

/// Switches off each feature of a program, and requires an end-to-end test to notice
#[derive(Parser)]
#[command(name = "coverage-ledger", bin_name = "cargo ledger", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each program that is started, each file that is loaded, and each replay
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Build, run the tests, record, prove, and check. This is the default command
    Run(run::Args),
    /// List the entries, with their locations
    List(list::Args),
    /// Build the tests with the ledger's hooks, and pack them for shards
    Archive(archive::Args),
    /// Join the ledgers of shards, in any order
    Merge(merge::Args),
    /// The guard: fail on any entry below the level
    Check(check::Args),
    /// Prove some entries, after running the tests that they need; or a share of a ledger file
    Prove(prove::Args),
    /// Show an entry's state, its tests, and how to replay its hollow run
    Explain(inspect::ExplainArgs),
    /// Run one test with one entry hollowed, and show its output
    Replay(replay::Args),
    /// Print the nextest filterset of the tests that reach entries
    Tests(inspect::TestsArgs),
    /// List the entries and sentences that changed between two ledgers
    Diff(diff::Args),
    /// Write one self-contained page, or a badge
    Report(report::Args),
    /// Show some claims at random, each with its test and the failure that earned it
    Sample(sample::Args),
    /// Query a ledger with read-only SQL
    Sql(sql::Args),
    /// Adopt the guard in a grown project: run, and write a dated exemption for each gap
    Init(init::Args),
    /// Run a command as a replay would: its writes vanish, and it has no network
    Confine(confine::Args),
    /// Internal: saves how nextest would start a test
    #[command(hide = true)]
    SaveLaunch {
        /// Where to save it
        file: PathBuf,
        /// The test's command
        argv: Vec<String>,
    },
}

pub fn main() -> ExitCode {
    if let Some(exit) = wrapper::run_if_asked().or_else(supervisor::run_if_asked) {
        return exit;
    }
    let cli = Cli::parse_from(arguments());
    if cli.verbose {
        log_to_stderr();
    }
    finish(match cli.command {
        Command::Run(args) => run::run(&args),
        Command::List(args) => list::list(&args),
        Command::Archive(args) => archive::archive(&args),
        Command::Replay(args) => replay::replay(&args),
        Command::Merge(args) => merge::merge(&args),
        Command::Check(args) => check::check(&args),
        Command::Prove(args) => prove::prove(&args),
        Command::Explain(args) => inspect::explain(&args),
        Command::Tests(args) => inspect::tests(&args),
        Command::Diff(args) => diff::diff(&args),
        Command::Report(args) => report::report(&args),
        Command::Sample(args) => sample::sample(&args),
        Command::Sql(args) => sql::sql(&args),
        Command::Init(args) => init::init(&args),
        Command::Confine(args) => confine::confine(&args),
        Command::SaveLaunch { file, argv } => {
            crate::suite::save_launch(&file, argv).map(|()| Exit::Pass)
        }
    })
}

fn log_to_stderr() {
    let log = tracing_subscriber::fmt().with_max_level(Level::DEBUG);
    log.with_timer(uptime()).with_writer(io::stderr).init();
}

/// The command line, without the `ledger` that Cargo adds, and with `run` if it names no command.
fn arguments() -> Vec<OsString> {
    let mut words = Vec::from_iter(env::args_os());
    if words.get(1).is_some_and(|word| word == "ledger") {
        words.remove(1);
    }
    let is_verbose = |word: &&OsString| *word == "-v" || *word == "--verbose";
    let place = 1 + words.iter().skip(1).take_while(is_verbose).count();
    let first = words.get(place).map(|word| word.to_string_lossy());
    let is_about_itself = |word: &str| matches!(word, "-h" | "--help" | "-V" | "--version");
    if first.is_none_or(|word| word.starts_with('-') && !is_about_itself(&word)) {
        words.insert(place, "run".into());
    }
    if let [command, rest @ ..] = &mut words[place..] {
        mark_flag_names(command, rest);
    }
    words
}

/// Where a command takes entries, a flag that it lacks is an entry's name. A colon hides it from clap.
fn mark_flag_names(command: &OsString, words: &mut [OsString]) {
    if !["prove", "explain", "tests"].iter().any(|it| command == it) {
        return;
    }
    let cli = Cli::command();
    let own = cli
        .find_subcommand(command)
        .into_iter()
        .flat_map(|it| it.get_arguments());
    let own = Vec::from_iter(
        own.filter_map(|arg| arg.get_long())
            .chain(["help", "verbose"]),
    );
    for word in words.iter_mut().take_while(|word| *word != "--") {
        let text = word.to_string_lossy();
        let long = text.strip_prefix("--").and_then(|it| it.split('=').next());
        if long.is_some_and(|long| !own.contains(&long)) {
            *word = format!(":{text}").into();
        }
    }
}

/// Prints an error, and gives the process's exit code.
pub fn finish(outcome: Result<Exit>) -> ExitCode {
    let exit = outcome.unwrap_or_else(|error| {
        let lines: Vec<String> = error.to_string().lines().map(terminal).collect();
        eprintln!("error: {}", lines.join("\n  | "));
        error.exit()
    });
    exit.into()
}
