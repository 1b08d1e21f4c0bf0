//! Nothing outlives a test.

use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use assert_cmd::assert::OutputAssertExt;
use mcpx_harness::{DEADLINE, Signal, World, contains, wait_until};
use rustix::process::{Pid, kill_process_group};

use crate::{inner_test, is_inner};

/// Leaves an orphan, outside the test's process group and deaf to SIGTERM, that holds `witness`.
fn leave_an_orphan(world: &World, witness: impl Into<Stdio>) {
    let mut shell = world
        .run("sh")
        .args(["-c", "trap '' TERM; sleep 999 &"])
        .into_command();
    assert!(
        shell
            .process_group(0)
            .stdout(witness)
            .status()
            .unwrap()
            .success()
    );
    wait_until("the orphan", || world.processes().len() == 1);
}

/// A socket that reads to its end once every holder of the other end has died.
fn witness() -> (UnixStream, OwnedFd) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(DEADLINE)).unwrap();
    (ours, theirs.into())
}

#[test]
fn dropping_a_world_ends_its_own_processes_and_removes_its_files() {
    let (world, neighbour) = (World::new(), World::new());
    let root = world.root().to_owned();
    let (ours, theirs) = witness();
    leave_an_orphan(&world, theirs);
    leave_an_orphan(&neighbour, Stdio::null());

    drop(world);

    assert!(!root.exists());
    assert_eq!(io::read_to_string(ours).unwrap(), "");
    assert_eq!(neighbour.processes().len(), 1);
}

#[test]
fn a_test_whose_process_group_is_killed_leaves_nothing() {
    if is_inner() {
        let world = World::new();
        leave_an_orphan(&world, io::stderr());
        eprintln!("{}", world.root().display());
        io::read_to_string(io::stdin()).unwrap();
        return;
    }
    let (ours, theirs) = witness();
    let mut test = inner_test()
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(theirs)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(ours).lines();
    let root = lines.next().unwrap().unwrap();
    assert!(Path::new(&root).is_dir(), "{root}");

    kill_process_group(Pid::from_child(&test), Signal::KILL).unwrap();
    test.wait().unwrap();

    assert!(lines.next().is_none(), "the orphan is still alive");
    wait_until("the directory to go", || !Path::new(&root).exists());
}

#[test]
fn a_failure_shows_the_daemons_log() {
    if is_inner() {
        let world = World::new();
        world.write(
            world.state_dir().join("some/daemon.log"),
            "its last words\n",
        );
        panic!("on purpose");
    }
    inner_test()
        .assert()
        .failure()
        .stderr(contains("its last words"));
}
