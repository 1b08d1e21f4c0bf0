//! A script's calls, against the same calls with no script.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use mcpx_harness::{Fake, World};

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
            repeatable(world.mcpx(["exec", ONE_CALL]).args(flags)),
            repeatable(world.mcpx(["call", "demo.add", r#"{"a":2,"b":3}"#])),
        );
        compare(
            &format!("A {side} script with {CALLS} calls, against one connection to /v1"),
            9,
            repeatable(world.mcpx(["exec", &many]).args(flags)),
            || call_in_turn(&socket),
        );
    }
}

/// The least that any client could do: it keeps its connection, and parses no answer.
fn call_in_turn(socket: &Path) {
    let body = r#"{"server":"demo","tool":"add","args":{"a":2,"b":3}}"#;
    let length = body.len();
    let request = format!(
        "POST /v1/call HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n{body}"
    );
    let mut connection = BufReader::new(UnixStream::connect(socket).unwrap());
    for _ in 0..CALLS {
        connection.get_mut().write_all(request.as_bytes()).unwrap();
        let lines = connection.by_ref().lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        assert!(head[0].contains(" 200 "), "{head:?}");
        let length = head
            .iter()
            .find_map(|it| it.strip_prefix("content-length: "));
        let mut answer = vec![0; length.unwrap().parse().unwrap()];
        connection.read_exact(&mut answer).unwrap();
    }
}
