//! MCP clients that call `echo` again and again, and check each answer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;

use mcpx_harness::Run;

use crate::connection::Connection;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"benchmark","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// `exchange` sends a request, and gives its answer.
fn echoing(tool: &str, mut exchange: impl FnMut(&str) -> String) -> impl FnMut() {
    let mut id = 0;
    move || {
        id += 1;
        let answer = exchange(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{{"message":"call {id}"}}}}}}"#
        ));
        assert!(answer.contains(&format!("Echo: call {id}\"")), "{answer}");
    }
}

/// In one session of Streamable HTTP.
pub fn over_http<'a>(host: &str, path: &'a str, tool: &'a str) -> impl FnMut() + use<'a> {
    let stream = TcpStream::connect(host).unwrap();
    stream.set_nodelay(true).unwrap();
    let mut connection = Connection::new(stream);
    let mut headers =
        "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
            .to_owned();
    let greeting = connection.post(path, &headers, INITIALIZE);
    let session = greeting.header("mcp-session-id").expect("a session");
    headers += &format!("mcp-session-id: {session}\r\nmcp-protocol-version: 2025-06-18\r\n");
    connection.post(path, &headers, INITIALIZED);
    echoing(tool, move |request| {
        connection.post(path, &headers, request).body
    })
}

/// Straight to the server, with no gateway and no HTTP.
#[expect(clippy::zombie_processes, reason = "its world ends it")]
pub fn over_pipe(server: Run) -> impl FnMut() {
    let mut server = server.into_command();
    server.stdin(Stdio::piped()).stdout(Stdio::piped());
    let server = server.stderr(Stdio::null()).spawn().unwrap();
    let (mut input, output) = (server.stdin.unwrap(), server.stdout.unwrap());
    let lines = BufReader::new(output).lines().map(Result::unwrap);
    let mut answers = lines.filter(|line| line.contains("\"result\""));
    let mut send = move |line: &str| input.write_all(format!("{line}\n").as_bytes()).unwrap();
    send(INITIALIZE);
    answers.next();
    send(INITIALIZED);
    echoing("echo", move |request| {
        send(request);
        answers.next().unwrap()
    })
}
