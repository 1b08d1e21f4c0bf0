//! A script's calls, against the same calls with no script.

use std::os::unix::net::UnixStream;
use std::path::Path;

use mcpx_harness::{Fake, World};

use crate::connection::Connection;
use crate::timing::{compare, repeatable};

const CALLS: usize = 1000;
const ONE_CALL: &str = "await tools.demo.add({ a: 2, b: 3 })";

pub fn measure() {
    let world = World::with_servers([("demo", Fake::demo())]);
    let socket = world.start_daemon();
    let many = format!("for (let n = 0; n < {CALLS}; n++) {ONE_CALL}; 'done'");
    for (side, flags) in [("local", &[][..]), ("remote", &["--remote"])] {
        compare(
            &format!("A {side} script with one call, against `call`"),
            200,
            repeatable(world.mcpx(["exec", ONE_CALL]).args(flags), "5"),
            repeatable(world.mcpx(["call", "demo.add", r#"{"a":2,"b":3}"#]), "5"),
        );
        compare(
            &format!("A {side} script with {CALLS} calls, against one connection to /v1"),
            9,
            repeatable(world.mcpx(["exec", &many]).args(flags), "done"),
            || call_in_turn(&socket),
        );
    }
}

fn call_in_turn(socket: &Path) {
    let body = r#"{"server":"demo","tool":"add","args":{"a":2,"b":3}}"#;
    let mut connection = Connection::new(UnixStream::connect(socket).unwrap());
    for _ in 0..CALLS {
        connection.post("/v1/call", "", body);
    }
}
