//! Judges the system calls that Landlock lets through, or does on older kernels.
//!
//! They change a file's mode, owner, times or attributes, truncate it, reach a Unix socket, or send a
//! signal. Seccomp holds each until a thread of the supervisor has looked at what it names.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{io, mem, process};

use libc::{c_long, seccomp_notif, sock_filter};

/// Which of a call's arguments say what it acts on.
#[derive(Clone, Copy)]
enum Operand {
    Descriptor,
    Path,
    /// A path, whose last link is not followed.
    Link,
    /// A directory's descriptor and a path, with the position of the flags if there are any.
    At(Option<usize>),
    /// A socket, an address and its length.
    Address,
    /// A process or a group, and a signal.
    Process,
}

/// Calls that are too new for `libc`. Their numbers are the same on each architecture.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;

const CALLS: &[(c_long, Operand)] = &[
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Operand::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Operand::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Operand::At(None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Operand::Link),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Operand::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Operand::Path),
    (libc::SYS_connect, Operand::Address),
    (libc::SYS_fchmod, Operand::Descriptor),
    (libc::SYS_fchmodat, Operand::At(None)),
    (SYS_FCHMODAT2, Operand::At(Some(3))),
    (libc::SYS_fchown, Operand::Descriptor),
    (libc::SYS_fchownat, Operand::At(Some(4))),
    (libc::SYS_fremovexattr, Operand::Descriptor),
    (libc::SYS_fsetxattr, Operand::Descriptor),
    (libc::SYS_kill, Operand::Process),
    (libc::SYS_lremovexattr, Operand::Link),
    (libc::SYS_lsetxattr, Operand::Link),
    (libc::SYS_removexattr, Operand::Path),
    (SYS_REMOVEXATTRAT, Operand::At(Some(2))),
    (libc::SYS_setxattr, Operand::Path),
    (SYS_SETXATTRAT, Operand::At(Some(2))),
    (libc::SYS_truncate, Operand::Path),
    (libc::SYS_utimensat, Operand::At(Some(3))),
];

pub(super) struct Broker {
    listener: OwnedFd,
    writable: Vec<PathBuf>,
    /// Abstract sockets belong to the network.
    has_host_network: bool,
}

impl Broker {
    /// From now on, these calls of this process and its descendants wait for [`Self::serve`].
    #[allow(unsafe_code, reason = "seccompiler cannot ask for a listener")]
    pub(super) fn install(writable: Vec<PathBuf>, has_host_network: bool) -> io::Result<Self> {
        let mut filter = filter();
        let program = libc::sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_mut_ptr(),
        };
        rustix::thread::set_no_new_privs(true)?;
        let (mode, flags) = (
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
        );
        // SAFETY: the call only reads the program, and gives a descriptor that nothing else owns.
        let listener = unsafe {
            match libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => OwnedFd::from_raw_fd(descriptor as i32),
            }
        };
        Ok(Self {
            listener,
            writable,
            has_host_network,
        })
    }

    /// Answers each call, for as long as the process lives.
    #[allow(unsafe_code, reason = "no safe call talks to a seccomp listener")]
    pub(super) fn serve(self) -> ! {
        let listener = self.listener.as_raw_fd();
        loop {
            // SAFETY: all zeroes are valid in both structures, and each is what its request takes.
            // A request fails only if the caller was interrupted or killed meanwhile.
            unsafe {
                let mut call: seccomp_notif = mem::zeroed();
                if libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) != 0 {
                    continue;
                }
                let mut answer: libc::seccomp_notif_resp = mem::zeroed();
                answer.id = call.id;
                match self.allows(&call) {
                    Ok(true) => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                    Ok(false) | Err(_) => answer.error = -libc::EACCES,
                }
                libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer);
            }
        }
    }

    fn allows(&self, call: &seccomp_notif) -> io::Result<bool> {
        let (caller, args) = (Caller(call.pid), call.data.args);
        let mut known = CALLS.iter();
        let Some((_, operand)) = known.find(|(number, _)| *number == c_long::from(call.data.nr))
        else {
            return Ok(false);
        };
        let (directory, path, follows) = match *operand {
            Operand::Process => return Ok(args[1] == 0 || may_signal(args[0] as i32)),
            Operand::Descriptor => (args[0] as i32, Vec::new(), true),
            Operand::Path => (libc::AT_FDCWD, caller.path(args[0])?, true),
            Operand::Link => (libc::AT_FDCWD, caller.path(args[0])?, false),
            Operand::At(flags) => {
                let flags = flags.map_or(0, |position| args[position] as i32);
                let follows = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
                (args[0] as i32, caller.path(args[1])?, follows)
            }
            Operand::Address => {
                let length = size_of::<libc::sockaddr_un>().min(args[2] as usize);
                let address = caller.read(args[1], length)?;
                match address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()) {
                    None => return Ok(true),
                    Some([0, ..]) => return Ok(self.has_host_network),
                    Some(path) => (libc::AT_FDCWD, until_nul(path), true),
                }
            }
        };
        // What has no path is a pipe, a deleted file, or an error for the kernel to give.
        let file = caller.resolve(directory, OsStr::from_bytes(&path).as_ref(), follows);
        Ok(file.is_none_or(|file| self.writable.iter().any(|place| file.starts_with(place))))
    }
}

/// Whether this process, or this group's leader, is one that the supervisor traces, or has ended.
fn may_signal(target: i32) -> bool {
    let Ok(status) = fs::read_to_string(format!("/proc/{}/status", target.unsigned_abs())) else {
        return true;
    };
    status.contains(&format!("\nTracerPid:\t{}\n", process::id())) || status.contains("\nState:\tZ")
}

/// Holds each call of [`CALLS`], and allows the rest.
fn filter() -> Vec<sock_filter> {
    let instruction = |code: u32, k: u32, jt: usize| sock_filter {
        code: code as u16,
        jt: jt as u8,
        jf: 0,
        k,
    };
    let load_number = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let tests = CALLS.iter().enumerate().map(|(index, (number, _))| {
        let to_last = CALLS.len() - index;
        instruction(libc::BPF_JMP | libc::BPF_JEQ, *number as u32, to_last)
    });
    let actions = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF];
    let actions = actions.map(|action| instruction(libc::BPF_RET, action, 0));
    let all = [load_number].into_iter().chain(tests).chain(actions);
    all.collect()
}

/// The thread that made a call.
struct Caller(u32);

impl Caller {
    fn in_proc(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.0.to_string()).join(name)
    }

    /// Up to `length` bytes of its memory.
    fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let count = File::open(self.in_proc("mem"))?.read_at(&mut bytes, address)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    fn path(&self, address: u64) -> io::Result<Vec<u8>> {
        match address {
            0 => Ok(Vec::new()),
            _ => Ok(until_nul(&self.read(address, libc::PATH_MAX as usize)?)),
        }
    }

    /// The real path of what it names by `path` from `directory`.
    fn resolve(&self, directory: i32, path: &Path, follows: bool) -> Option<PathBuf> {
        let start = match directory {
            libc::AT_FDCWD => self.in_proc("cwd"),
            _ => self.in_proc(format!("fd/{directory}")),
        };
        let whole = match path.strip_prefix("/proc/self") {
            Ok(own) => self.in_proc(own),
            Err(_) if path.as_os_str().is_empty() => start,
            Err(_) => start.join(path),
        };
        match path.file_name() {
            Some(name) if !follows => Some(whole.parent()?.canonicalize().ok()?.join(name)),
            _ => whole.canonicalize().ok(),
        }
    }
}

fn until_nul(bytes: &[u8]) -> Vec<u8> {
    let text = bytes.iter().take_while(|byte| **byte != 0);
    text.copied().collect()
}
