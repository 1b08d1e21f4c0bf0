//! Keeps Ctrl-C cancelling a call after a question has made it a task, which would outlive that.

use std::{io, process, thread};

use mcpx_api::{Nothing, ops};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use super::App;
use crate::error::{Error, Result};
use crate::output;

/// What a shell reports for a command that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

impl App {
    /// From now on, Ctrl-C cancels this task before it ends the command.
    pub(super) fn cancel_on_interrupt(&self, task: &str) -> Result {
        let listen = || -> io::Result<_> {
            let runtime = Builder::new_current_thread().enable_io().build()?;
            let interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
            Ok((runtime, interrupts))
        };
        let (runtime, mut interrupts) = listen().map_err(Error::cannot("watch for Ctrl-C"))?;
        let (local, task) = (self.local.clone(), task.to_owned());
        let cancel = move || -> Result {
            if local.reach()?.is_some() {
                let client = local.connect()?.promptly();
                client.ask_at::<ops::CancelTask>(&[&task], &Nothing {})?;
            }
            Ok(())
        };
        thread::spawn(move || {
            runtime.block_on(interrupts.recv());
            // The main thread must not get to report the cancellation as a failure.
            let _silence = io::stderr().lock();
            if let Err(error) = cancel() {
                output::warn(format!("the call was not cancelled: {}", error.message));
            }
            process::exit(INTERRUPTED);
        });
        Ok(())
    }
}
