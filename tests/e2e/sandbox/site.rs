//! A web site on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use mcpx_harness::{json, setup};

/// Gives its address. `/to/URL` redirects, `/hang` never answers, and any other path gives the
/// request's `head` and `body` as JSON.
pub(crate) fn start() -> String {
    let listener = setup(|| TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || answer(&client));
        }
    });
    format!("http://{address}")
}

fn answer(mut client: &TcpStream) -> io::Result<()> {
    let mut request = BufReader::new(client);
    let lines = request.by_ref().lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    request
        .by_ref()
        .take(length.unwrap_or(0))
        .read_to_string(&mut body)?;
    let path = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default();
    match path.strip_prefix("/to/") {
        Some(url) => write!(client, "HTTP/1.0 302 Found\r\nlocation: {url}\r\n\r\n"),
        None if path == "/hang" => request.read_to_string(&mut body).map(drop),
        None => {
            let echo = json!({ "head": head, "body": body });
            write!(client, "HTTP/1.0 200 OK\r\nx-site: yes\r\n\r\n{echo}")
        }
    }
}
