//! An MCP client that calls `echo` again and again, and checks each answer.

use std::net::TcpStream;

use crate::connection::Connection;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"benchmark","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// In one session of Streamable HTTP.
pub fn echoing<'a>(host: &str, path: &'a str, tool: &'a str) -> impl FnMut() + use<'a> {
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
    let mut id = 0;
    move || {
        id += 1;
        let request = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{{"message":"call {id}"}}}}}}"#
        );
        let answer = connection.post(path, &headers, &request).body;
        assert!(answer.contains(&format!("Echo: call {id}\"")), "{answer}");
    }
}
