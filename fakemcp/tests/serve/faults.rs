//! A server that misbehaves on purpose.

use serde_json::json;

use crate::client::{Client, DEADLINE, tool};

#[test]
fn noise_comes_before_any_input() {
    let steps = json!([{"stdout": "banner"}, {"stdoutBytes": [255, 10]}]);
    let client = Client::before_handshake(json!({"onStart": steps}));
    assert_eq!(client.write(), b"banner\n");
    assert_eq!(client.write(), b"\xff\n");
}

#[test]
fn a_silent_server_never_answers_the_handshake() {
    let mut client = Client::before_handshake(json!({"on": {"initialize": ["hang"]}}));
    client.begin(1, "initialize", "{}");
    assert_eq!(client.finish(), "");
}

#[test]
fn a_reply_on_a_method_replaces_the_usual_answer() {
    let mut client = Client::new(json!({"on": {"ping": [{"result": 5}]}}));
    assert_eq!(client.request("ping", "{}")["result"], 5);
    assert_eq!(client.finish(), "");
}

#[test]
fn a_crash_leaves_its_stderr_and_no_reply() {
    let mut client = Client::new(tool(
        r#"[{"stderrFlood": 3}, {"stderr": "!"}, {"exit": 9}]"#,
    ));
    client.begin(1, "tools/call", json!({"name": "t"}));
    assert_eq!(client.exits.recv_timeout(DEADLINE), Ok(9));
    assert_eq!(
        client.stderr.try_iter().flatten().collect::<Vec<_>>(),
        b"abc!"
    );
    assert_eq!(client.finish(), "");
}

#[test]
fn a_split_write_ends_inside_a_character() {
    let mut client = Client::new(json!({"splitWrites": true, "on": {"ping": [{"result": "é"}]}}));
    client.begin(1, "ping", "{}");
    assert!(client.write().ends_with(b"\"\xc3"));
    assert_eq!(client.write(), b"\xa9\"}\n");
}

#[test]
fn steps_run_after_the_end_of_input() {
    let client = Client::new(json!({"onEndOfInput": [{"delayMs": 1}, {"stdout": "bye"}]}));
    assert_eq!(client.finish(), "bye\n");
}
