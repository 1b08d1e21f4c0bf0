//! What a replay cannot do to the machine, in each mode of Linux, as each user that this test can be.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::contains;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{Project, binary, is_locked, wait_until};

const NOBODY: u32 = 65534;
const NO_NAMESPACES: &[i64] = &[libc::SYS_unshare];
const NO_LANDLOCK_EITHER: &[i64] = &[libc::SYS_unshare, libc::SYS_landlock_create_ruleset];

/// Runs `work` on a machine that refuses these system calls, as a container does.
fn refusing(calls: &[i64], work: impl FnOnce() + Send) {
    let rules = calls.iter().map(|call| (*call, Vec::new())).collect();
    let (allow, refuse) = (
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
    );
    let filter = SeccompFilter::new(
        rules,
        allow,
        refuse,
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    // The filter holds for one thread, and for what that starts.
    thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&program).unwrap();
            work();
        });
    });
}

/// A workspace in which one user runs `confine` in one mode.
struct Machine {
    project: Project,
    has_view: bool,
    user: Option<u32>,
}

impl Machine {
    /// Another user may reach neither Cargo nor our build, so it gets Cargo's answer and a copy.
    fn new(has_view: bool, user: Option<u32>, confine: &str) -> Self {
        let project = Project::empty();
        let table = format!("[workspace]\nmetadata.ledger.confine = {{ {confine} }}\n");
        project.write("Cargo.toml", table);
        let metadata = project
            .cargo("metadata --no-deps --format-version 1")
            .success();
        project.write("metadata.json", &metadata.get_output().stdout);
        project.write("cargo", "#!/bin/sh\nexec cat metadata.json\n");
        fs::set_permissions(project.path("cargo"), PermissionsExt::from_mode(0o755)).unwrap();
        fs::hard_link(binary(), project.path("ledger"))
            .or_else(|_| fs::copy(binary(), project.path("ledger")).map(drop))
            .unwrap();
        fs::create_dir_all(project.path("home/notes")).unwrap();
        project.write("home/notes/precious", "mine");
        project.write("home/lock", "");
        for path in ["", "home", "home/lock", "home/notes", "home/notes/precious"] {
            chown(project.path(path), user, user).unwrap();
        }
        Self {
            project,
            has_view,
            user,
        }
    }

    fn confine(&self, script: &str) -> Command {
        let mut command = self.ledger("confine -- bash -c");
        command.arg(script);
        command
    }

    fn ledger(&self, line: &str) -> Command {
        let mut command = self.project.program(self.project.path("ledger"), line);
        command.env("HOME", self.project.path("home"));
        command.env("CARGO", self.project.path("cargo"));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

fn on_each_machine(confine: &str, test: impl Fn(&Machine) + Sync) {
    let is_root = rustix::process::geteuid().is_root();
    for user in [None].into_iter().chain(is_root.then_some(Some(NOBODY))) {
        test(&Machine::new(true, user, confine));
        refusing(NO_NAMESPACES, || test(&Machine::new(false, user, confine)));
    }
}

#[test]
fn writes_vanish_or_are_denied() {
    on_each_machine("", |machine| {
        let script = "echo changed > ~/notes/precious; rm -r ~/notes && mkdir ~/notes && echo gone; \
                      touch new; file=$(mktemp) && echo $file";
        let run = machine.confine(script).assert().success();
        let said = String::from_utf8_lossy(&run.get_output().stdout).into_owned();
        assert_eq!(said.starts_with("gone\n"), machine.has_view, "{run}");
        assert!(!fs::exists(said.lines().last().unwrap()).unwrap());
        assert_eq!(machine.project.read("home/notes/precious"), "mine");
        assert!(!machine.project.path("new").exists());
    });
}

#[test]
fn a_file_keeps_its_mode_owner_and_time_unless_it_is_the_replays_own() {
    on_each_machine("", |machine| {
        let attributes = || {
            let file = machine.project.path("home/notes/precious").metadata();
            file.map(|it| (it.mode(), it.uid(), it.mtime())).unwrap()
        };
        let before = attributes();
        let script = "own=$(mktemp -d) && ln -s ~/notes/precious $own/link && cd ~/notes; \
                      chmod 0 precious $own/link; chmod -R o+w .; chown 1 precious; \
                      touch -c -d 2001-01-01 precious; perl -e 'open F, q(precious); chmod 0777, *F'; \
                      cd $own && touch -h link && touch -d @7 file && chmod 700 file && stat -c '%a %Y' file";
        let run = machine.confine(script).assert();
        run.success().stdout("700 7\n");
        assert_eq!(attributes(), before);
    });
}

#[test]
fn a_path_under_write_is_written_for_real() {
    on_each_machine("write = ['home/notes']", |machine| {
        let script = "touch new; echo changed > ~/notes/precious";
        machine.confine(script).assert().success();
        assert_eq!(machine.project.read("home/notes/precious"), "changed\n");
        assert!(!machine.project.path("new").exists());
    });
}

#[test]
fn the_machines_loopback_is_out_of_reach_unless_the_network_is_the_hosts() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        ": > /dev/tcp/127.0.0.1/{}",
        listener.local_addr().unwrap().port()
    );
    for (confine, code) in [("", 4), ("network = 'host'", 0)] {
        on_each_machine(confine, |machine| {
            _ = machine.confine(&connect).assert().code(code)
        });
    }
}

#[test]
fn a_view_has_its_own_loopback() {
    const PERL: &str = r#"perl -MIO::Socket -e '
        $own = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) or die;
        IO::Socket::INET->new("127.0.0.1:" . $own->sockport) or die'"#;
    on_each_machine("", |machine| {
        let code = if machine.has_view { 0 } else { 4 };
        machine.confine(PERL).assert().code(code);
    });
}

#[test]
fn a_unix_socket_is_reached_only_if_it_is_the_replays_own() {
    const PERL: &str = r#"perl -MIO::Socket -e '
        $own = IO::Socket::UNIX->new(Local => "$ARGV[0]/own", Listen => 1) or die;
        print IO::Socket::UNIX->new($_) ? "reached " : "refused "
            for "$ARGV[0]/own", "socket", "\0$ENV{HOME}";
        print "sent" if IO::Socket::UNIX->new(Type => SOCK_DGRAM, Peer => "datagram")' $(mktemp -d)"#;
    on_each_machine("", |machine| {
        let _named = UnixListener::bind(machine.project.path("socket")).unwrap();
        chown(machine.project.path("socket"), machine.user, machine.user).unwrap();
        let _datagram = UnixDatagram::bind(machine.project.path("datagram")).unwrap();
        let name = machine.project.path("home");
        let address = SocketAddr::from_abstract_name(name.to_str().unwrap()).unwrap();
        let _abstract = UnixListener::bind_addr(&address).unwrap();
        let run = machine.confine(PERL).assert();
        run.success().stdout("reached refused refused ");
    });
}

/// Each script stops by itself, and succeeds, if its cap does not hold.
#[test]
fn processes_and_memory_are_capped() {
    on_each_machine("processes = 16, memory = '64 MiB'", |machine| {
        for (script, key) in [
            (
                "for i in {1..100}; do setsid sleep 60 & done; wait",
                "confine.processes",
            ),
            (
                "{ head -c 200M /dev/zero; sleep 60; } | tail > /dev/null",
                "confine.memory",
            ),
        ] {
            machine
                .confine(script)
                .assert()
                .code(4)
                .stderr(contains(key));
        }
        if machine.has_view {
            let fill = machine
                .confine("head -c 100M /dev/zero > big; sleep 60")
                .assert();
            fill.code(4).stderr(contains("confine.memory"));
        }
    });
}

/// Leaves a daemon that holds `home/lock`, with its own session and no environment.
const DAEMON: &str = "exec 9< ~/lock; flock 9; setsid env -i sleep 600 >&- 2>&- & echo started";

#[test]
fn a_daemon_ends_with_its_command() {
    on_each_machine("write = ['home/lock']", |machine| {
        machine
            .confine(DAEMON)
            .assert()
            .success()
            .stdout("started\n");
        assert!(!is_locked(&machine.project.path("home/lock")));
    });
}

#[test]
fn everything_ends_when_the_ledger_is_killed() {
    on_each_machine("write = ['home/lock']", |machine| {
        let mut command = machine.confine(&format!("{DAEMON}; sleep 600"));
        let mut ledger = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(ledger.stdout.take().unwrap()).lines().next();
        let lock = machine.project.path("home/lock");
        assert!(is_locked(&lock));
        ledger.kill().and(ledger.wait()).unwrap();
        wait_until(|| !is_locked(&lock));
    });
}

#[test]
fn a_process_outside_cannot_be_signalled() {
    on_each_machine("", |machine| {
        let mut outsider = Command::new("cat");
        outsider
            .stdin(Stdio::piped())
            .uid(machine.user.unwrap_or(rustix::process::geteuid().as_raw()));
        let mut outsider = outsider.spawn().unwrap();
        // In a view, that id may be one of the replay's own.
        machine
            .confine(&format!("kill {}", outsider.id()))
            .output()
            .unwrap();
        assert!(outsider.wait().unwrap().success());
    });
}

#[test]
fn a_program_that_is_missing_is_no_failed_test() {
    on_each_machine("", |machine| {
        let mut command = machine.ledger("confine -- ./absent");
        command.assert().code(2).stderr(contains("./absent"));
    });
}

#[test]
fn a_temporary_directory_in_shared_memory_is_in_the_view() {
    let machine = Machine::new(true, None, "");
    let directory = tempfile::tempdir_in("/dev/shm").unwrap();
    let mut command = machine.confine("mktemp");
    command.env("TMPDIR", directory.path()).assert().success();
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn another_command_leaves_a_confined_one_its_directory() {
    let machine = Machine::new(true, None, "write = ['home']");
    let script =
        "echo started; until [ -e ~/go ]; do sleep 0.01; done; touch $COVERAGE_LEDGER_DIR/x";
    let mut confined = machine
        .confine(script)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(confined.stdout.take().unwrap())
        .lines()
        .next();
    machine.ledger("check").assert().code(3);
    machine.project.write("home/go", "");
    assert!(confined.wait().unwrap().success());
}

#[test]
fn a_stopped_process_stays_stopped_until_it_is_continued() {
    on_each_machine("", |machine| {
        let script = "sh -c 'kill -STOP $$; echo second' & \
                      until grep -qi '^State:.t' /proc/$!/status; do :; done; echo first; \
                      while kill -CONT $! 2> /dev/null; do :; done";
        machine
            .confine(script)
            .assert()
            .success()
            .stdout("first\nsecond\n");
    });
}

#[test]
fn a_run_harms_nothing_and_records_how_it_was_confined() {
    let run = |mode: &str| {
        let project = Project::fixture("traps");
        project.configure("confine = { processes = 32, memory = '128 MiB' }");
        File::create(project.path("precious")).unwrap();
        let precious = project.path("precious");
        let project = project.with_env("FIXTURE_PRECIOUS", precious.to_str().unwrap());
        let report = project.run_only("test(harm)");
        assert!(precious.exists() && project.path("src/main.rs").exists());
        report.assert("flag:clean --dry-run", "proven", "");
        report.assert("flag:recurse --once", "reached", "runs into a cap");
        report.assert("flag:grow --frugal", "reached", "runs into a cap");
        assert_ne!(report.entry("flag:generate --out")["state"], "proven");
        assert_eq!(report.0["confinement"], mode);
    };
    run("namespaces");
    refusing(NO_NAMESPACES, || run("landlock"));
}

#[test]
fn with_no_confinement_nothing_is_hollowed_unless_a_flag_allows_it() {
    refusing(NO_LANDLOCK_EITHER, || {
        let project = Project::fixture("healthy");
        let refusal = || contains("--unconfined").and(contains("Proving").not());
        project.run("run").code(2).stderr(refusal());
        project.run("run --level reached").success();
        project.run("prove").code(2).stderr(refusal());
        project.run("prove --unconfined").success();
        let run = project.run("run --unconfined").success();
        run.stdout(contains("The hollow runs were unconfined."));
        let ledger = project.read("target/ledger/ledger.jsonl");
        assert!(ledger.contains(r#""confinement":"unconfined""#));
    });
}

#[test]
fn a_test_that_needs_more_fails_its_control_and_the_report_names_the_setting() {
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = database.local_addr().unwrap().to_string();
    let project = Project::fixture("traps").with_env("FIXTURE_DATABASE", &address);
    project.run_only("test(=needs_a_database)");
    project
        .run("prove 'flag:say --twice'")
        .code(1)
        .stdout(contains("(fails unhollowed too): tests/e2e.rs:"))
        .stdout(contains("the database is there"))
        .stdout(contains(
            r#"confine = { network = "host", write = ["PATH"] }"#,
        ));
    project.configure("confine = { network = 'host' }");
    project.run("prove 'flag:say --twice'").success();
}
