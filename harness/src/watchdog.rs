//! The watchdog, which kills a world's processes and removes its directory, however the test ends.
//!
//! The daemon leaves the test's session, `stop` may be hollowed, and a killed test runs no
//! destructor. So the work falls to a shell outside the test's process group, which waits for the
//! test's end of a pipe to close, and knows the world's processes by a variable that they inherit.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// The variable that marks each process of a world with the world's root. It has a locale
/// variable's prefix, so that the gateway passes it on to servers.
pub(crate) const MARKER: &str = "LC_HARNESS_WORLD";

/// A shell script that prints the id of each live process in which the variable `$1` is `$2`.
#[cfg(target_os = "linux")]
const LIST: &str = r#"
    for file in $(grep -lsxzF "$1=$2" /proc/[0-9]*/environ); do
        file=${file#/proc/}
        echo "${file%/environ}"
    done"#;
#[cfg(not(target_os = "linux"))]
const LIST: &str = r#"
    ps -axEww -o pid= -o command= |
        awk -v name="$1" -v value="$2" 'index($0 " ", " " name "=" value " ") { print $1 }'"#;

/// The watchdog's script. It lists again after each kill, since a process may have forked.
const CLEAN_UP: &str = r#"
    read -r _
    while ids=$(list "$@"); [ -n "$ids" ]; do kill -KILL $ids; done
    rm -rf "$2" || { chmod -R u+rwx "$2"; rm -rf "$2"; }"#;

pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub(crate) fn start(root: &Path) -> Self {
        let watchdog = shell(&format!("list() {{ {LIST}\n}}{CLEAN_UP}"), root)
            .process_group(0)
            .stdin(Stdio::piped())
            // nextest calls a test leaky while anything holds its output open.
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(watchdog.expect("the watchdog starts"))
    }

    /// Makes the watchdog clean up now, and waits for it.
    pub(crate) fn finish(&mut self) {
        // `wait` closes the pipe first.
        self.0.wait().expect("the watchdog is our child");
    }
}

pub(crate) fn marked_processes(root: &Path) -> Vec<u32> {
    let listing = shell(LIST, root).output().expect("the shell runs");
    String::from_utf8_lossy(&listing.stdout)
        .lines()
        .map(|id| id.parse().expect("a process id"))
        .collect()
}

fn shell(script: &str, root: &Path) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "watchdog", MARKER]).arg(root);
    shell.current_dir("/").env("LC_ALL", "C");
    shell
}
