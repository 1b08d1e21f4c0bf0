//! The ways in which the answer to a login comes back: from a browser to a port, or by a paste.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::output;

const USER_WAIT: Duration = Duration::from_secs(600);
const REQUEST_WAIT: Duration = Duration::from_secs(30);
const MAX_REQUEST_BYTES: u64 = 256 << 10;
const OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

pub(super) struct Answers {
    pub(super) port: u16,
    deadline: Instant,
    sender: Sender<Arrival>,
    arrivals: Receiver<Arrival>,
}

pub(super) enum Arrival {
    Visit(Visit),
    Pasted(String),
    NoBrowser,
    NoInput,
}

pub(super) struct Visit {
    /// Its path and query.
    pub(super) address: String,
    socket: TcpStream,
}

impl Answers {
    /// On the `fixed` port, or else on the `preferred` one if that is free, or else on any.
    pub(super) fn listen(fixed: Option<u16>, preferred: Option<u16>) -> Result<Self, String> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match fixed {
            Some(port) => bind(port),
            None => bind(preferred.unwrap_or(0)).or_else(|_| bind(0)),
        };
        let failed = |cause| format!("cannot listen on port {}: {cause}", fixed.unwrap_or(0));
        let listener = listener.map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let (sender, arrivals) = mpsc::channel();
        let visits = sender.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let visits = visits.clone();
                // Browsers open connections that they never use.
                thread::spawn(move || {
                    let _ = Visit::read(socket).map(|it| visits.send(Arrival::Visit(it)));
                });
            }
        });
        Ok(Self {
            port,
            deadline: Instant::now() + USER_WAIT,
            sender,
            arrivals,
        })
    }

    /// `None` once the user has had long enough.
    pub(super) fn next(&self) -> Option<Arrival> {
        let remaining = self.deadline.checked_duration_since(Instant::now())?;
        self.arrivals.recv_timeout(remaining).ok()
    }

    pub(super) fn ask_for_paste(&self) {
        output::note("It ends at a page that may not load. Paste that page's address here:");
        let sender = self.sender.clone();
        thread::spawn(move || {
            let lines = io::stdin().lock().take(MAX_REQUEST_BYTES).lines();
            let is_noise = |it: char| it.is_whitespace() || "\u{feff}\"'".contains(it);
            let pasted = (lines.map_while(Result::ok))
                .map(|line| line.trim_matches(is_noise).to_owned())
                .find(|line| !line.is_empty());
            let _ = sender.send(pasted.map_or(Arrival::NoInput, Arrival::Pasted));
        });
    }

    pub(super) fn open_browser(&self, url: &str) {
        let browsers = env::var("BROWSER").ok().filter(|it| !it.trim().is_empty());
        let mut command = Command::new("sh");
        (command.args([
            "-c",
            &script(browsers.as_deref().unwrap_or(OPENER)),
            "sh",
            url,
        ]))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // Ctrl-C is for the login, and not for a browser that it has started.
        .process_group(0);
        let sender = self.sender.clone();
        thread::spawn(move || {
            if !command.status().is_ok_and(|status| status.success()) {
                let _ = sender.send(Arrival::NoBrowser);
            }
        });
    }
}

/// `BROWSER` lists commands between colons, with `%s` for the URL. The URL is only ever `$1`.
fn script(browsers: &str) -> String {
    let commands = browsers.split(':').filter(|it| !it.trim().is_empty());
    let commands = commands.map(|command| {
        let command = command.replace("'%s'", "%s").replace("\"%s\"", "%s");
        if command.contains("%s") {
            command.replace("%s", "\"$1\"")
        } else {
            format!("{command} \"$1\"")
        }
    });
    Vec::from_iter(commands).join(" || ")
}

impl Visit {
    fn read(socket: TcpStream) -> Option<Self> {
        socket.set_read_timeout(Some(REQUEST_WAIT)).ok()?;
        let lines = BufReader::new(&socket).take(MAX_REQUEST_BYTES).lines();
        // Closing with some of the request unread would lose the reply.
        let head = Vec::from_iter(lines.map_while(Result::ok).take_while(|it| !it.is_empty()));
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
