//! What a command prints is whole, or the command says that it is not.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::thread;

use mcpx_harness::Revision::Mar2025;
use mcpx_harness::{Fake, Item, Run, Step, Via, World, contains, is_empty, json, raw};

use crate::pty::terminal;

/// A command whose daemon gives this answer to every request, and then hangs up.
fn against(world: &World, args: &[&str], answer: String) -> Run {
    let socket = world.root().join("cut.socket");
    let _ = std::fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket).unwrap();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let version = env!("CARGO_PKG_VERSION");
            let _ = write!(
                client,
                "HTTP/1.1 200 OK\r\nx-mcpx-version: {version}\r\n{answer}"
            );
        }
    });
    world.mcpx(args).env("MCPX_DAEMON_ENDPOINT", socket)
}

#[test]
fn an_answer_that_is_cut_short_fails() {
    let world = World::new();
    let chunked = "transfer-encoding: chunked\r\n\r\n3\r\nabc\r\n";
    for cut in [
        "content-length: 9\r\n\r\nabc",
        chunked,
        &format!("{chunked}5\r\nd"),
    ] {
        for args in [
            &["artifact", "get", "a", "-o", "out"][..],
            &["request", "GET", "/v1/artifacts/a"],
        ] {
            let run = against(&world, args, cut.to_owned());
            run.assert().code(1).stderr(contains("cut short"));
        }
    }
    assert!(!world.work_dir().join("out").exists());
    let whole = against(
        &world,
        &["request", "GET", "/v1/events"],
        format!("{chunked}1\r\nd\r\n0\r\n\r\n"),
    );
    assert_eq!(whole.stdout(), "abcd");
}

#[test]
fn serve_writes_no_half_of_a_line() {
    let world = World::new();
    let events = "data: /mcp\n\ndata: {\"whole\":1}\n\ndata: {\"hal";
    let answer = format!("transfer-encoding: chunked\r\n\r\nffff\r\n{events}");
    assert_eq!(
        against(&world, &["serve"], answer).stdout(),
        "{\"whole\":1}\n"
    );
}

#[test]
fn call_shows_the_text_that_its_structured_content_lacks() {
    let giving = |name, texts: &[&str], structured| {
        let blocks = Vec::from_iter(
            texts
                .iter()
                .map(|text| json!({"type": "text", "text": text})),
        );
        Item::tool(name).steps([Step::Result(raw(
            json!({"content": blocks, "structuredContent": structured}),
        ))])
    };
    let fake = Fake::new()
        .with(giving(
            "more",
            &["Only 2 of 9 rows"],
            json!({"rows": [1, 2]}),
        ))
        .with(giving(
            "same",
            &["{ \"b\": 2,\n \"a\": 1 }"],
            json!({"a": 1, "b": 2}),
        ))
        .with(giving("wrapped", &["x", "7"], json!({"result": ["x", 7]})));
    let world = World::with_server(fake);
    let call = |tool| world.mcpx(["call", tool]).assert().success();
    call("fake.more")
        .stdout("{\"rows\":[1,2]}\n")
        .stderr("Only 2 of 9 rows\n");
    let script = world
        .mcpx(["exec", "await tools.fake.more(); await tools.fake.same()"])
        .assert();
    script
        .success()
        .stderr(contains("also said").count(1))
        .stderr(contains("Only 2 of 9 rows"));
    call("fake.same").stderr(is_empty());
    call("fake.wrapped").stderr(is_empty());
}

#[test]
fn an_old_client_gets_a_structured_result_as_text_once() {
    let result = json!({"content": [{"type": "text", "text": "{\"b\": [2], \"a\": 1}"}], "structuredContent": {"a": 1, "b": [2]}});
    let world = World::with_server(Fake::tool("same", [Step::Result(raw(&result))]));
    let mut host = world.raw_client(Via::Http, Mar2025, json!({}));
    assert_eq!(
        host.call("fake_same", "{}").result()["content"],
        result["content"]
    );
}

#[test]
fn log_and_history_say_when_their_limit_leaves_some_out() {
    let world = World::with_server(Fake::tools(["a", "b"]));
    for tool in ["fake.a", "fake.b"] {
        world.mcpx(["call", tool]).stdout();
    }
    for command in [&["log", "--kind", "call"][..], &["history"]] {
        let limited = |limit| {
            world
                .mcpx(command)
                .args(["--limit", limit])
                .assert()
                .success()
        };
        limited("1").stderr(contains("more than the latest 1 "));
        limited("2").stderr(is_empty());
    }
}

#[test]
fn a_servers_escape_sequences_reach_a_pipe_and_no_terminal() {
    const TEXT: &str = "a\u{1b}]52;c;aGk=\u{7}\u{9b}2Jb";
    let fake = Fake::new()
        .with(Item::tool("t").text(TEXT))
        .with(Item::prompt("p").text(TEXT));
    let world = World::with_server(fake.with(Item::resource("x://r").text(TEXT)));
    world
        .mcpx(["artifact", "put", "-", "--name", "file"])
        .stdin(TEXT)
        .stdout();
    for command in [
        "call fake.t",
        "prompts fake.p",
        "resources fake x://r",
        "exec tools.fake.t()",
        "artifact get file",
    ] {
        assert_eq!(world.mcpx(command.split(' ')).stdout().trim_end(), TEXT);
        let (mut screen, end): (File, _) = terminal();
        let status = world
            .mcpx(command.split(' '))
            .into_command()
            .stdout(end.try_clone().unwrap())
            .status();
        assert!(status.unwrap().success());
        let mut shown = [0; 256];
        let count = screen.read(&mut shown).unwrap();
        let shown = String::from_utf8_lossy(&shown[..count]);
        assert_eq!(
            shown.trim_end(),
            "a\u{fffd}]52;c;aGk=\u{fffd}\u{fffd}2Jb",
            "{command}"
        );
    }
}
