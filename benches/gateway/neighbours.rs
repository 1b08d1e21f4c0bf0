//! The slowest call of one caller, while another does something slow.

use std::fs::File;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use mcpx_harness::{Fake, Revision, Step, Via, World, json, raw};

use crate::connection::Connection;
use crate::timing::print_ratio;

const MESSAGE_BYTES: usize = 60_000_000;
const HELD_FOR: Duration = Duration::from_secs(2);

pub fn measure() {
    let rows = format!(
        r#"{{"content":[],"structuredContent":{{"rows":[{}1]}}}}"#,
        r#"{"a":1},"#.repeat(MESSAGE_BYTES / 16)
    );
    let world = World::with_servers([
        ("small", Fake::tools(["a"])),
        ("text", Fake::tool("get", [Step::Big(MESSAGE_BYTES)])),
        ("rows", Fake::tool("get", [Step::Result(raw(rows))])),
    ]);
    let socket = world.start_daemon();
    let connect = || Connection::new(UnixStream::connect(&socket).unwrap());
    let call = |server: &str, tool: &str| json!({"server": server, "tool": tool}).to_string();
    world.mcpx(["ls"]).stdout();
    let slowest_beside = |disturb: &dyn Fn()| {
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            let calling = scope.spawn(|| {
                let (mut connection, mut slowest) = (
                    Connection::new(UnixStream::connect(&socket).unwrap()),
                    Duration::ZERO,
                );
                while !is_over.load(Ordering::Relaxed) {
                    let began = Instant::now();
                    connection.post("/v1/call", "", &call("small", "a"));
                    slowest = slowest.max(began.elapsed());
                    thread::sleep(Duration::from_millis(1));
                }
                slowest
            });
            disturb();
            is_over.store(true, Ordering::Relaxed);
            calling.join().unwrap()
        })
    };
    let alone = slowest_beside(&|| thread::sleep(HELD_FOR));
    let report = |what: &str, disturb: &dyn Fn()| {
        print_ratio(
            &format!("The slowest call beside {what}, against alone"),
            slowest_beside(disturb),
            alone,
        );
    };

    report("an edit that waits for a lock", &|| {
        let folder = File::open(world.config_file().with_file_name("")).unwrap();
        folder.lock().unwrap();
        let edit = json!({"name": "z", "command": "true"}).to_string();
        let edit = world.http().send("POST", "/v1/servers", edit);
        thread::sleep(HELD_FOR);
        drop(folder);
        edit.response().ok();
    });
    report("a directory that does not answer", &|| {
        let slow = world.write("slow/file", "").with_file_name("");
        world.run("mkfifo").args([slow.join(".git")]).stdout();
        let http = world.http().header("x-mcpx-cwd", slow.display());
        let held = http.send("POST", "/v1/call", call("small", "a"));
        thread::sleep(HELD_FOR);
        std::fs::write(slow.join(".git"), "").unwrap();
        held.response().ok();
    });
    report("a result of 60 MB", &|| {
        assert!(
            connect()
                .post("/v1/call", "", &call("text", "get"))
                .body
                .len()
                > MESSAGE_BYTES
        );
    });
    report("arguments of 60 MB", &|| {
        let body = format!(
            r#"{{"server":"text","tool":"get","args":{{"a":"{}"}}}}"#,
            "x".repeat(MESSAGE_BYTES)
        );
        connect().post("/v1/call", "", &body);
    });
    report("30 MB of rows for a 2025-03-26 host", &|| {
        let mut host = world.raw_client(Via::Serve, Revision::Mar2025, json!({}));
        assert!(host.call("rows_get", "{}").text().len() > MESSAGE_BYTES / 2);
    });
}
