//! What a process holds of the machine.

use std::fs;

use mcpx_harness::World;

/// On Linux, without the pages of its program, which the system takes and gives back at will.
pub(super) fn resident_kibibytes(world: &World, pid: u64) -> u64 {
    let text = if cfg!(target_os = "linux") {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status.split_once("RssAnon:").unwrap().1.to_owned()
    } else {
        let ps = world.run("ps");
        ps.args(["-o", "rss=", "-p", &pid.to_string()]).stdout()
    };
    text.split_whitespace().next().unwrap().parse().unwrap()
}

/// `None` where the system does not list them.
pub(super) fn open_files(pid: u64) -> Option<usize> {
    cfg!(target_os = "linux").then(|| fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count())
}
