//! The `fakemcp` program: its arguments, its signals and its real standard streams.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::thread;

use clap::{Arg, ArgMatches, Command, value_parser};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, signal_name};

use crate::http::{self, HttpTransport};
use crate::record::Event;
use crate::script::Script;
use crate::server::Server;
use crate::stdio::{self, Streams};

const HELP: &str = r#"With no arguments it serves a demo: the tools `echo`, `add` and `countdown`, the
prompt `greet` and the resource `demo://welcome`.

A script lists what to serve, and the steps that answer each request:

  {"tools": [{"listing": {"name": "greet", "inputSchema": {"type": "object"}},
              "steps": [{"delayMs": 200}, {"text": "Hello, {name}"}]}]}

Steps can also fail, crash, wait for a file and write malformed output.
docs/internals/fakemcp.md has the whole format."#;

/// Runs the program, which exits 2 on bad usage or a bad script.
pub fn main() -> ExitCode {
    let arguments = command().get_matches();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("fakemcp: {error}");
            ExitCode::from(2)
        }
    }
}

fn command() -> Command {
    Command::new("fakemcp")
        .version(env!("CARGO_PKG_VERSION"))
        .about("An MCP server to test clients and gateways against")
        .after_help(HELP)
        .arg(
            Arg::new("script")
                .long("script")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help("Serve what this JSON file describes, in place of the demo"),
        )
        .arg(
            Arg::new("fixture")
                .long("fixture")
                .value_parser(["conformance"])
                .conflicts_with("script")
                .help("Serve what the official conformance suite expects"),
        )
        .arg(
            Arg::new("transport")
                .long("transport")
                .value_parser(["stdio", "http", "http-json", "sse"])
                .default_value("stdio")
                .help("All but stdio listen on a free loopback port, and print their URL"),
        )
}

fn run(arguments: &ArgMatches) -> Result<(), Box<dyn Error>> {
    let script = match arguments.get_one::<PathBuf>("script") {
        Some(path) => Script::load(path)?,
        None if arguments.contains_id("fixture") => Script::conformance(),
        None => Script::demo(),
    };
    // Signals are caught before the start is recorded, so that each later one is recorded too.
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let server = Arc::new(Server::new(script)?);
    thread::spawn({
        let server = Arc::clone(&server);
        move || record_signals(signals, &server)
    });
    match arguments.get_one::<String>("transport").map(String::as_str) {
        Some("http") => return Ok(http::serve(&server, HttpTransport::Streaming)?),
        Some("http-json") => return Ok(http::serve(&server, HttpTransport::Json)?),
        Some("sse") => return Ok(http::serve(&server, HttpTransport::Sse)?),
        _ => {}
    }
    let streams = Streams {
        stdout: Box::new(io::stdout()),
        stderr: Box::new(io::stderr()),
        exit: Box::new(|code| process::exit(code.into())),
    };
    Ok(stdio::serve(&server, io::stdin().lock(), streams)?)
}

fn record_signals(mut signals: Signals, server: &Server) {
    for signal in signals.forever() {
        let name = signal_name(signal).expect("the caught signals have names");
        server.record(&Event::Signal(name.to_owned()));
        if !(signal == SIGTERM && server.script().ignore_sigterm) {
            emulate_default_handler(signal).expect("the caught signals have a default action");
        }
    }
}
