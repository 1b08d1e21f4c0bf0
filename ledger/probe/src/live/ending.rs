//! Records how a replayed process ends: a panic, a fatal signal, or its exit status.
//!
//! Any test notices a crash, so the ledger must be able to tell one from a feature that is missing.

use std::sync::Once;
use std::{panic, thread};

use super::journal;

const PANICKED: &str = "{\"event\":\"panicked\"}\n";

pub(super) fn watch() {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        if journal::is_open() {
            wrap_panic_hook();
            #[cfg(unix)]
            signals::watch();
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            exit::watch();
        }
    });
}

/// Lives inside our panic hook. A subject that sets its own hook drops ours, and is wrapped in turn.
struct Rewrap;

impl Drop for Rewrap {
    fn drop(&mut self) {
        wrap_panic_hook();
    }
}

fn wrap_panic_hook() {
    // The hook cannot change during a panic.
    if thread::panicking() {
        return journal::append_line(PANICKED);
    }
    let (previous, rewrap) = (panic::take_hook(), Rewrap);
    panic::set_hook(Box::new(move |info| {
        let _captured = &rewrap;
        journal::append_line(PANICKED);
        previous(info);
    }));
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no signal handlers")]
mod signals {
    use std::ffi::c_int;
    use std::{mem, ptr};

    use super::journal;

    /// A stack overflow is a SIGSEGV, and a failed allocation a SIGABRT.
    const FATAL: [c_int; 6] = [
        libc::SIGABRT,
        libc::SIGBUS,
        libc::SIGFPE,
        libc::SIGILL,
        libc::SIGSEGV,
        libc::SIGTRAP,
    ];

    pub(super) fn watch() {
        // SAFETY: all zeroes are a valid `sigaction`, and the handler only writes and raises.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK;
            for signal in FATAL {
                libc::sigaction(signal, &raw const action, ptr::null_mut());
            }
        }
    }

    extern "C" fn on_signal(signal: c_int) {
        journal::append_line("{\"event\":\"crashed\"}\n");
        // SAFETY: both calls are allowed in a signal handler.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

/// Only glibc tells an exit handler the status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "the standard library has no exit handlers")]
mod exit {
    use std::ffi::{c_int, c_void};
    use std::{process, ptr};

    use super::journal;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    pub(super) fn watch() {
        // SAFETY: the argument is a number, and is never read through.
        unsafe { on_exit(record, ptr::without_provenance_mut(process::id() as usize)) };
    }

    extern "C" fn record(status: c_int, watched: *mut c_void) {
        // A forked child inherits the handler and the file.
        if watched.addr() == process::id() as usize {
            // The subject's panic hook has kept ours without calling it, and exits.
            if std::thread::panicking() {
                journal::append_line(super::PANICKED);
            }
            journal::append(&format!("\"event\":\"exit\",\"status\":{status}"));
        }
    }
}
