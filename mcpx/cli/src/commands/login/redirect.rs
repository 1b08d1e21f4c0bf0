//! Receives the redirect that ends an OAuth login: from a browser on a local port, or pasted.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::error::{Error, Result};
use crate::output;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REQUEST_BYTES: u64 = 256 << 10;
const OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

pub(super) struct RedirectListener {
    pub(super) port: u16,
    deadline: Instant,
    sender: Sender<Event>,
    events: Receiver<Event>,
}

pub(super) enum Event {
    Request(BrowserRequest),
    Pasted(String),
    NoBrowser,
    NoInput,
}

pub(super) struct BrowserRequest {
    /// Its path and query.
    pub(super) address: String,
    socket: TcpStream,
}

impl RedirectListener {
    /// Listens on the `fixed` port, or else on the `preferred` one if that is free, or else on any.
    pub(super) fn listen(fixed: Option<u16>, preferred: Option<u16>) -> Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match fixed {
            Some(port) => bind(port),
            None => bind(preferred.unwrap_or(0)).or_else(|_| bind(0)),
        };
        let action = format!("listen on port {}", fixed.unwrap_or(0));
        let listener = listener.map_err(Error::cannot(&action))?;
        let address = listener.local_addr().map_err(Error::cannot(&action))?;
        let (sender, events) = mpsc::channel();
        let requests = sender.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let requests = requests.clone();
                // Browsers open connections that they never use.
                thread::spawn(move || {
                    let _ = BrowserRequest::read(socket)
                        .map(|request| requests.send(Event::Request(request)));
                });
            }
        });
        Ok(Self {
            port: address.port(),
            deadline: Instant::now() + LOGIN_TIMEOUT,
            sender,
            events,
        })
    }

    /// The next event, or `None` once the login has timed out.
    pub(super) fn next(&self) -> Option<Event> {
        let remaining = self.deadline.checked_duration_since(Instant::now())?;
        self.events.recv_timeout(remaining).ok()
    }

    pub(super) fn ask_for_paste(&self) {
        output::note("The login ends at a page that may not load. Paste that page's address here:");
        let sender = self.sender.clone();
        thread::spawn(move || {
            let lines = io::stdin().lock().take(MAX_REQUEST_BYTES).lines();
            let is_noise = |letter: char| letter.is_whitespace() || "\u{feff}\"'".contains(letter);
            let pasted = (lines.map_while(Result::ok))
                .map(|line| line.trim_matches(is_noise).to_owned())
                .find(|line| !line.is_empty());
            let _ = sender.send(pasted.map_or(Event::NoInput, Event::Pasted));
        });
    }

    pub(super) fn open_browser(&self, url: &str) {
        let script = match env::var("BROWSER") {
            Ok(browsers) if !browsers.trim().is_empty() => script(&browsers),
            _ => script(OPENER),
        };
        let mut command = Command::new("sh");
        command
            .args(["-c", &script, "sh", url])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C is for the login, and not for a browser that it has started.
            .process_group(0);
        let sender = self.sender.clone();
        thread::spawn(move || {
            if !command.status().is_ok_and(|status| status.success()) {
                let _ = sender.send(Event::NoBrowser);
            }
        });
    }
}

/// The shell script that opens the URL in `$1`. `BROWSER` lists commands between colons, with `%s`
/// for the URL.
fn script(browsers: &str) -> String {
    let commands = browsers
        .split(':')
        .filter(|command| !command.trim().is_empty());
    let commands = commands.map(|command| {
        let command = command.replace("'%s'", "%s").replace("\"%s\"", "%s");
        if command.contains("%s") {
            command.replace("%s", "\"$1\"")
        } else {
            format!("{command} \"$1\"")
        }
    });
    output::join(commands, " || ")
}

impl BrowserRequest {
    fn read(socket: TcpStream) -> Option<Self> {
        socket.set_read_timeout(Some(REQUEST_TIMEOUT)).ok()?;
        let lines = BufReader::new(&socket).take(MAX_REQUEST_BYTES).lines();
        // Closing with some of the request unread would lose the reply.
        let head: Vec<_> = lines
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let address = head.first()?.split(' ').nth(1)?.to_owned();
        Some(Self { address, socket })
    }

    pub(super) fn reply(mut self, status: u16, text: &str) {
        let reply = format!(
            "HTTP/1.1 {status} \r\nContent-Type: text/plain\r\nCache-Control: no-store\r\n\
             Connection: close\r\nContent-Length: {}\r\n\r\n{text}",
            text.len()
        );
        let _ = self.socket.write_all(reply.as_bytes());
    }
}
