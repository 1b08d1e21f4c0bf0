//! The HTTP and MCP clients, against servers that follow a fixed text.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::thread::{self, JoinHandle};

use mcpx_harness::{Http, Mcp, World, json};

/// Gives each connection the next response, and in the end hands back the requests.
fn server(world: &World, responses: Vec<String>) -> (Http, JoinHandle<Vec<String>>) {
    let socket = world.state_dir().join("test.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let serve = move |response: String| {
        let mut client = BufReader::new(listener.accept().unwrap().0);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            assert_ne!(client.read_line(&mut request).unwrap(), 0);
        }
        let length = request
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let length = length.unwrap().parse().unwrap();
        client
            .by_ref()
            .take(length)
            .read_to_string(&mut request)
            .unwrap();
        client.get_mut().write_all(response.as_bytes()).unwrap();
        request
    };
    (
        Http::unix(socket),
        thread::spawn(|| responses.into_iter().map(serve).collect()),
    )
}

fn json_response(headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\
         {headers}\r\n{body}"
    )
}

/// An event stream in chunks of five bytes, which cut its lines anywhere.
fn event_response(events: &str) -> String {
    let chunks: String = (events.as_bytes().chunks(5))
        .map(|chunk| {
            format!(
                "{:x}\r\n{}\r\n",
                chunk.len(),
                String::from_utf8_lossy(chunk)
            )
        })
        .collect();
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n\
         {chunks}0\r\n\r\n"
    )
}

#[test]
fn a_request_carries_exactly_the_given_headers_and_body() {
    let world = World::new();
    let (http, requests) = server(&world, vec![json_response("X-Seen: yes\r\n", "[1]")]);
    let response = http.header("HOST", "other").post("/v1/call", "{not json");
    assert_eq!(response.header("x-seen"), Some("yes"));
    assert_eq!(response.ok(), json!([1]));
    assert_eq!(
        requests.join().unwrap(),
        [
            "POST /v1/call HTTP/1.1\r\nconnection: close\r\ncontent-length: 9\r\n\
          content-type: application/json\r\nhost: other\r\n\r\n{not json"
        ]
    );
}

#[test]
fn an_http_session_keeps_its_headers_and_reads_json_and_event_replies() {
    let world = World::new();
    let agreed = r#"{"id":"auto-1","result":{"protocolVersion":"2025-11-25"}}"#;
    let events = ": comment\n\nid: 1\ndata:\n\ndata: {\"method\":\"note\"}\r\n\r\n\
                  data: {\"id\":\"auto-2\",\ndata: \"result\":1.10}\n\n";
    let responses = vec![
        json_response("Mcp-Session-Id: s1\r\n", agreed),
        "HTTP/1.1 202 Accepted\r\n\r\n".to_owned(),
        event_response(events),
    ];
    let (http, requests) = server(&world, responses);

    let mut mcp = Mcp::over_http(http, "/mcp").ready();
    assert_eq!(
        mcp.call("t", r#"{"n":1.10}"#).raw,
        "{\"id\":\"auto-2\",\n\"result\":1.10}"
    );
    assert_eq!(mcp.drain("note").len(), 1);

    let call = requests.join().unwrap().remove(2);
    for part in [
        "mcp-session-id: s1",
        "mcp-protocol-version: 2025-11-25",
        r#"{"n":1.10}"#,
    ] {
        assert!(call.contains(part), "{call}");
    }
}

#[test]
#[should_panic = "every response has ended"]
fn a_stream_that_ends_without_the_reply_fails_at_once() {
    let world = World::new();
    let (http, _requests) = server(&world, vec![event_response("")]);
    Mcp::over_http(http, "/mcp").request("ping", "{}");
}

#[test]
fn stdio_replies_are_matched_to_their_requests_in_any_order() {
    let world = World::new();
    let script =
        r#"read -r a; read -r b; echo '{"id":2,"result":"b"}'; echo '{"id":1,"result":"a"}'"#;
    let mut mcp = Mcp::over_stdio(world.run("sh").args(["-c", script]).spawn());
    mcp.begin(1, "ping", "{}");
    mcp.begin(2, "ping", "{}");
    assert_eq!(mcp.response(1).result(), "a");
    assert_eq!(mcp.response(2).result(), "b");
}
