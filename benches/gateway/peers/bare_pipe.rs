//! The least that a gateway could do: one thread copies each body to a server's input, and the
//! server's answer back. It parses no JSON, and serves one connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread;

use mcpx_harness::Run;

/// Gives the host and port.
#[expect(clippy::zombie_processes, reason = "its world ends it")]
pub fn serve(server: Run) -> String {
    let mut server = server.into_command();
    server.stdin(Stdio::piped()).stdout(Stdio::piped());
    let server = server.stderr(Stdio::null()).spawn().unwrap();
    let (mut input, output) = (server.stdin.unwrap(), server.stdout.unwrap());
    let lines = BufReader::new(output).lines().map(Result::unwrap);
    let mut answers = lines.filter(|line| line.contains("\"result\""));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let (stream, _) = listener.accept().unwrap();
        stream.set_nodelay(true).unwrap();
        let mut requests = BufReader::new(&stream);
        while let Some(body) = next_body(&mut requests) {
            input.write_all(format!("{body}\n").as_bytes()).unwrap();
            let answer = body.contains("\"id\"").then(|| answers.next().unwrap());
            let answer = answer.unwrap_or_default();
            let length = answer.len();
            let head = format!("HTTP/1.1 200 OK\r\nmcp-session-id: 1\r\ncontent-length: {length}");
            let response = format!("{head}\r\n\r\n{answer}");
            (&stream).write_all(response.as_bytes()).unwrap();
        }
    });
    host
}

fn next_body(requests: &mut impl BufRead) -> Option<String> {
    let lines = requests.by_ref().lines().map_while(Result::ok);
    let head = lines.take_while(|line| !line.is_empty());
    let lengths = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let length = lengths.last()?;
    std::io::read_to_string(requests.take(length)).ok()
}
