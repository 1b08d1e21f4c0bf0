//! A user at a terminal is prompted.

use std::io::Write;
use std::process::Output;

use mcpx_harness::{Fake, Signal, Step, Value, World, json, signal, wait_until};

use super::ask_form;
use crate::pty::{terminal, typing};

/// Calls a tool that asks for an age and a city, with `typed` as the user's keystrokes.
fn call_typing(typed: &str) -> Output {
    let fields = json!({"age": {"type": "integer", "minimum": 1}, "city": {"type": "string", "default": "Oslo"}});
    let world = World::with_server(Fake::tool("ask", [ask_form(fields, &["age"])]));
    typing(world.mcpx(["call", "fake.ask"]), typed)
}

fn answer_after(typed: &str) -> Value {
    serde_json::from_slice(&call_typing(typed).stdout).unwrap()
}

#[test]
fn a_form_is_asked_for_until_its_values_fit() {
    let answer = answer_after("\nthree\n0\n\n\n3\n\n");
    assert_eq!(
        answer,
        json!({"action": "accept", "content": {"age": 3, "city": "Oslo"}})
    );
}

#[test]
fn the_user_may_decline_or_leave_it_for_later() {
    assert_eq!(answer_after("d\n"), json!({"action": "decline"}));
    assert_eq!(call_typing("l\n").status.code(), Some(75));
}

#[test]
fn ctrl_c_after_a_prompt_cancels_the_call_at_the_server() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name(), Step::Hang]));
    let (mut keyboard, terminal) = terminal();
    keyboard.write_all(b"d\n").unwrap();
    let mut command = world.mcpx(["call", "fake.ask"]).into_command();
    command
        .stdin(terminal.try_clone().unwrap())
        .stderr(terminal);
    let mut call = command.spawn().unwrap();
    wait_until("the question to be declined", || {
        let messages = world.fake().messages();
        messages
            .iter()
            .any(|it| it.json["result"]["action"] == "decline")
    });

    signal(call.id(), Signal::INT);
    assert_eq!(call.wait().unwrap().code(), Some(130));
    let tasks = world.mcpx(["task", "list", "--json"]).json();
    assert_eq!(tasks[0]["status"], "cancelled");
    world.fake().wait_for(1, "notifications/cancelled");
}
