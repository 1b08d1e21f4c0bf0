//! Many callers at once, and servers that die under them.

mod caller;
mod footprint;
mod servers;
pub(crate) mod storm;

use mcpx_harness::{World, mcpx_path};

use self::storm::Size;

#[test]
fn each_call_gets_its_own_answer_while_servers_are_killed() {
    storm::run(Size {
        callers: 16,
        stretches: 2,
        calls_a_stretch: 200,
        calls_a_kill: 40,
    });
}

#[test]
fn a_daemon_takes_more_callers_than_its_shell_allowed_open_files() {
    let world = World::new();
    let shell = world
        .run("sh")
        .args(["-c", r#"ulimit -Sn 48; exec "$0" daemon"#]);
    world.start_daemon_with(shell.args([mcpx_path()]));
    let http = world.http();
    let callers = Vec::from_iter((0..64).map(|_| http.kept_alive()));
    for caller in &callers {
        assert_eq!(caller.get("/v1/status").ok()["running"], true);
    }
}
