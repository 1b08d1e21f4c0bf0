//! A terminal for a command that asks its user.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::process::{Output, Stdio};

use mcpx_harness::{Run, setup, wait_until};
use rustix::pty::{self, OpenptFlags};

/// The end that the user types into, and the end that the command is given.
pub fn terminal() -> (File, OwnedFd) {
    setup(|| {
        let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&keyboard)
            .and_then(|()| pty::unlockpt(&keyboard))
            .unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let terminal = rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap();
        (File::from(keyboard), terminal)
    })
}

/// Runs a command on a terminal, with `typed` as the user's keystrokes.
pub fn typing(run: Run, typed: &str) -> Output {
    let (mut keyboard, terminal) = terminal();
    keyboard.write_all(typed.as_bytes()).unwrap();
    let mut command = run.into_command();
    command
        .stdin(terminal.try_clone().unwrap())
        .stderr(terminal)
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    wait_until("the command to end", || child.try_wait().unwrap().is_some());
    child.wait_with_output().unwrap()
}
