//! A client for a server that runs on a thread of the test.

use std::fmt::Display;
use std::io::{self, BufReader, PipeWriter, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fakemcp::script::Script;
use fakemcp::server::Server;
use fakemcp::stdio::{self, Streams};
use serde_json::{Value, json};

pub const DEADLINE: Duration = Duration::from_secs(20);

/// A script with the one tool `t`.
pub fn tool(steps: impl Display) -> String {
    format!(r#"{{"tools": [{{"listing": {{"name": "t"}}, "steps": {steps}}}]}}"#)
}

pub struct Client {
    input: PipeWriter,
    server: JoinHandle<io::Result<()>>,
    /// Each write of the server, on its own.
    pub stdout: Receiver<Vec<u8>>,
    pub stderr: Receiver<Vec<u8>>,
    pub exits: Receiver<u8>,
}

impl Client {
    pub fn start(script: Script) -> Self {
        let server = Server::new(script).unwrap();
        let (reader, input) = io::pipe().unwrap();
        let (to_stdout, stdout) = mpsc::channel();
        let (to_stderr, stderr) = mpsc::channel();
        let (to_exits, exits) = mpsc::channel();
        let streams = Streams {
            stdout: Box::new(Writes(to_stdout)),
            stderr: Box::new(Writes(to_stderr)),
            exit: Box::new(move |code| to_exits.send(code).unwrap()),
        };
        let server = thread::spawn(move || stdio::serve(&server, BufReader::new(reader), streams));
        Self {
            input,
            server,
            stdout,
            stderr,
            exits,
        }
    }

    pub fn before_handshake(script: impl Display) -> Self {
        Self::start(serde_json::from_str(&script.to_string()).unwrap())
    }

    pub fn new(script: impl Display) -> Self {
        let mut client = Self::before_handshake(script);
        client.initialize("2025-11-25");
        client
    }

    pub fn initialize(&mut self, revision: &str) -> Value {
        let params = json!({
            "protocolVersion": revision,
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        self.request("initialize", params)["result"].take()
    }

    pub fn send(&mut self, line: impl Display) {
        writeln!(self.input, "{line}").unwrap();
    }

    pub fn begin(&mut self, id: u32, method: &str, params: impl Display) {
        self.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
    }

    pub fn write(&self) -> Vec<u8> {
        self.stdout.recv_timeout(DEADLINE).unwrap()
    }

    pub fn line(&self) -> String {
        String::from_utf8(self.write()).unwrap()
    }

    pub fn next(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// Sends a request, and gives the next message.
    pub fn request(&mut self, method: &str, params: impl Display) -> Value {
        self.begin(0, method, params);
        self.next()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))["result"].take()
    }

    /// Ends the input, waits for the server to end, and gives the output that was not yet read.
    pub fn finish(self) -> String {
        drop(self.input);
        self.server.join().unwrap().unwrap();
        String::from_utf8(self.stdout.iter().flatten().collect()).unwrap()
    }
}

struct Writes(Sender<Vec<u8>>);

impl Write for Writes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
