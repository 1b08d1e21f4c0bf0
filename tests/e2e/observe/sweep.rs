//! Tests that are too slow for the proof to re-run.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use mcpx_harness::{
    DEADLINE, Fake, Http, Item, Signal, Step, Value, World, json, signal, wait_until,
};

use super::{database, json_of};

const ROUNDS: usize = 50;

/// A route, and the status that it must show from now on, if that is settled.
type Acknowledged = (String, Option<&'static str>);

/// `None` once the daemon has died. The harness's client would fail the test.
fn ask(socket: &Path, method: &str, route: &str, body: &Value) -> Option<Value> {
    let (mut stream, body) = (UnixStream::connect(socket).ok()?, body.to_string());
    stream.set_read_timeout(Some(DEADLINE)).ok()?;
    let request = format!(
        "{method} {route} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).ok()?;
    let response = io::read_to_string(stream).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    assert!(head.contains(" 200 "), "{method} {route}: {response}");
    serde_json::from_str(body).ok()
}

fn route(collection: &str, item: &Value) -> String {
    format!("/v1/{collection}/{}", item["id"].as_str().unwrap())
}

/// Runs tasks, and answers their questions, until the daemon dies.
fn work(socket: &Path, tool: &str, tell: &mpsc::Sender<Acknowledged>) -> Option<()> {
    let (call, nothing) = (json!({"server": "fake", "tool": tool}), json!({}));
    loop {
        let mut task = ask(socket, "POST", "/v1/ask", &call)?;
        tell.send((route("tasks", &task), None)).ok()?;
        while task["status"] != "completed" {
            if let Some(question) = task["questions"].get(0).map(|it| route("elicit", it)) {
                let answer = json!({"content": {"name": "Ada"}});
                ask(socket, "POST", &format!("{question}/accept"), &answer)?;
                tell.send((question, Some("answered"))).ok()?;
            }
            task = ask(socket, "GET", &route("ask", &task), &nothing)?;
        }
        tell.send((route("tasks", &task), Some("completed"))).ok()?;
    }
}

#[track_caller]
fn assert_kept(http: &Http, acknowledged: &[Acknowledged]) {
    for (route, status) in acknowledged {
        let kept = http.get(route).ok();
        assert!(
            status.is_none_or(|status| kept["status"] == status),
            "{route}: {kept}"
        );
    }
}

#[test]
fn fifty_kills_under_load_lose_nothing_that_was_acknowledged_and_leave_no_child() {
    // These servers would not end merely because their input did.
    let stubborn = Fake::tools(["plain"]).on_end_of_input([Step::Hang]);
    let world = World::with_server(stubborn.with(Item::tool("greet").steps([Step::ask_name()])));
    let mut all: Vec<Acknowledged> = Vec::new();
    let mut checked = 0;
    for round in 0..=ROUNDS {
        assert_eq!(world.mcpx(["call", "fake.plain"]).stdout(), "plain\n");
        let verdict = database(&world).query_row("PRAGMA integrity_check", [], |row| row.get(0));
        assert_eq!(verdict, Ok("ok".to_owned()));
        assert_kept(
            &world.http(),
            &all[if round < ROUNDS { checked } else { 0 }..],
        );
        checked = all.len();

        let (socket, daemon) = (
            world.start_daemon(),
            json_of(&world, "status")["pid"].as_u64(),
        );
        let (tell, told) = mpsc::channel();
        thread::scope(|scope| {
            for tool in ["plain", "plain", "plain", "greet"] {
                let (socket, tell) = (&socket, tell.clone());
                scope.spawn(move || work(socket, tool, &tell));
            }
            drop(tell);
            // Each round's kill comes at another point of the work.
            all.extend(told.iter().take(5 + round % 17));
            signal(daemon.unwrap().try_into().unwrap(), Signal::KILL);
        });
        all.extend(told);
    }
    assert!(all.iter().any(|(_, status)| *status == Some("answered")));
    wait_until("every process to end", || world.processes().is_empty());
}
