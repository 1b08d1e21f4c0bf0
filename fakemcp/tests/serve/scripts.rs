//! The script file and the record file.

use std::{fs, process};

use fakemcp::record::{self, Event};
use fakemcp::script::{Script, ScriptError};
use fakemcp::server::Server;
use serde_json::json;

use crate::client::{Client, tool};

fn load(text: &str) -> Result<Script, ScriptError> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("script.json");
    fs::write(&path, text).unwrap();
    Script::load(&path)
}

#[test]
fn a_byte_order_mark_reads_like_a_clean_file() {
    let script = load("\u{feff}{\"instructions\": \"hello\"}\r\n").unwrap();
    assert_eq!(
        Client::start(script).initialize("2025-11-25")["instructions"],
        "hello"
    );
}

#[test]
fn a_bad_script_is_refused_with_its_fault() {
    for (text, fault) in [
        ("", "script.json is not valid"),
        ("{\n\"tols\": []}", "unknown field `tols`"),
        ("{\n\"pageSize\": 0}", "line 2"),
        (r#"{"revision": "1"}"#, "`1` is none of"),
        (&tool(r#"[{"delayMs": 1, "text": ""}]"#), "exactly one key"),
        (&tool("[{}]"), "exactly one key"),
        (&tool(r#"["ecko"]"#), "unknown variant `ecko`"),
        (
            &tool(r#"[{"progress": {"progress": 1, "of": 2}}]"#),
            "unknown field `of`",
        ),
        (
            &tool(r#"[{"show": "u"}]"#),
            "`u`, which is not in the script",
        ),
        (
            r#"{"resources": [{"listing": {}}]}"#,
            "resources[0] needs a string `uri`",
        ),
    ] {
        let error = load(text).and_then(Server::new).err().unwrap().to_string();
        assert!(error.contains(fault), "{text}: {error}");
    }
}

#[test]
fn the_record_holds_each_line_as_it_arrived() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("record");
    let mut client = Client::before_handshake(json!({"record": path}));
    client.send(" not  json 1.10\r");
    client.finish();

    let entries = record::read(&path).unwrap();
    assert!(entries.iter().all(|entry| entry.pid == process::id()));
    let events: Vec<_> = entries.into_iter().map(|entry| entry.event).collect();
    let line = Event::Received(" not  json 1.10\r".to_owned());
    assert_eq!(
        events,
        [Event::Start, line, Event::EndOfInput, Event::Exit(0)]
    );
}
