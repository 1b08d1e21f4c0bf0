//! An HTTP proxy that refuses everything.
//!
//! A hollowed setting falls back to its default, which may be a public URL. This keeps such a
//! request on the machine.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::LazyLock;
use std::thread;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";
const REFUSAL: &str = "HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n\
                       The test harness allows no request beyond loopback.\n";

static URL: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port is free");
    let address = listener.local_addr().expect("the listener is bound");
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || refuse(&client));
        }
    });
    format!("http://{address}")
});

/// The variables that send HTTP clients to the proxy, in both of the spellings in use.
pub(crate) fn variables() -> impl Iterator<Item = (String, &'static str)> {
    let url = URL.as_str();
    [
        ("HTTP_PROXY", url),
        ("HTTPS_PROXY", url),
        ("ALL_PROXY", url),
        ("NO_PROXY", LOOPBACK),
    ]
    .into_iter()
    .flat_map(|(name, value)| [(name.to_owned(), value), (name.to_lowercase(), value)])
}

fn refuse(mut client: &TcpStream) -> io::Result<()> {
    let mut request = BufReader::new(client);
    request.skip_until(b'\n')?;
    client.write_all(REFUSAL.as_bytes())?;
    client.shutdown(Shutdown::Write)?;
    // Closing with input unread would reset the connection, and could lose the refusal.
    io::copy(&mut request, &mut io::sink()).map(drop)
}
