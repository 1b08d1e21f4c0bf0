//! Records how a replayed process ends: a panic, a fatal signal, or its exit status.
//!
//! Any test notices a crash, so the ledger must be able to tell one from a feature that is missing.

use std::sync::Once;
use std::{panic, thread};

use crate::journal;

const PANICKED: &str = "{\"event\":\"panicked\"}\n";

pub(crate) fn watch() {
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
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::{mem, ptr};

    use super::journal;

    const SIGSEGV: c_int = 11;
    const SIGBUS: c_int = if cfg!(target_os = "linux") { 7 } else { 10 };
    /// SIGILL, SIGTRAP, SIGABRT and SIGFPE too. A stack overflow is a SIGSEGV, and a failed
    /// allocation a SIGABRT.
    const FATAL: [c_int; 6] = [4, 5, 6, 8, SIGBUS, SIGSEGV];
    const SIG_DFL: usize = 0;
    const SIG_IGN: usize = 1;

    type Handler = extern "C" fn(c_int, *mut c_void, *mut c_void);

    /// Rust's own handler, which tells a stack overflow by a message and an abort.
    static PREVIOUS: AtomicUsize = AtomicUsize::new(SIG_DFL);

    /// Room for a `struct sigaction`, whose first member is the handler.
    type Action = [usize; 64];

    unsafe extern "C" {
        fn sigaction(signal: c_int, action: *const Action, previous: *mut Action) -> c_int;
        fn signal(signal: c_int, handler: usize) -> usize;
        fn raise(signal: c_int) -> c_int;
    }

    /// Keeps the flags of Rust's own action for SIGSEGV, which runs on a stack of its own.
    pub(super) fn watch() {
        let mut action: Action = [0; 64];
        // SAFETY: the buffer is larger than the struct, and the handler only writes and raises.
        unsafe {
            sigaction(SIGSEGV, ptr::null(), &raw mut action);
            PREVIOUS.store(action[0], Ordering::Relaxed);
            action[0] = on_signal as Handler as usize;
            for fatal in FATAL {
                sigaction(fatal, &raw const action, ptr::null_mut());
            }
        }
    }

    extern "C" fn on_signal(fatal: c_int, information: *mut c_void, context: *mut c_void) {
        journal::append_line("{\"event\":\"crashed\"}\n");
        let previous = PREVIOUS.load(Ordering::Relaxed);
        // SAFETY: these calls are allowed in a signal handler, and the previous one was installed
        // with the same flags, so it takes the same arguments.
        unsafe {
            if previous > SIG_IGN && [SIGBUS, SIGSEGV].contains(&fatal) {
                mem::transmute::<usize, Handler>(previous)(fatal, information, context);
            }
            signal(fatal, SIG_DFL);
            raise(fatal);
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
