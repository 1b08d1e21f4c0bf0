//! A terminal for a command that asks its user.

use std::fs::File;
use std::os::fd::OwnedFd;

use mcpx_harness::setup;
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
