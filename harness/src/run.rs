//! A command that is about to run in a world.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use assert_cmd::assert::Assert;
use serde_json::Value;

use crate::process::Process;

/// A command with a world's environment. Its input is empty unless [`stdin`](Self::stdin) is given.
#[must_use = "nothing runs until it is asserted on, read or spawned"]
pub struct Run {
    command: Command,
    input: Vec<u8>,
}

impl Run {
    pub(crate) fn new(command: Command) -> Self {
        Self {
            command,
            input: Vec::new(),
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Sets the command's directory. A relative path starts at the world's working directory.
    pub fn current_dir(mut self, directory: impl AsRef<Path>) -> Self {
        let base = self.command.get_current_dir();
        let directory = base.expect("a world sets the directory").join(directory);
        self.command.current_dir(&directory).env("PWD", directory);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Runs the command until it exits.
    #[track_caller]
    pub fn assert(self) -> Assert {
        self.spawn().finish()
    }

    /// Runs the command, requires success, and returns its stdout.
    #[track_caller]
    pub fn stdout(self) -> String {
        self.spawn().stdout()
    }

    /// Runs the command, requires success, and parses its stdout as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        self.spawn().json()
    }

    /// Starts the command, and leaves its stdin open.
    #[track_caller]
    pub fn spawn(self) -> Process {
        let process = Process::spawn(self.command);
        process.write(self.input);
        process
    }

    /// The bare command, for a test that wires up the pipes itself.
    pub fn into_command(self) -> Command {
        self.command
    }
}
