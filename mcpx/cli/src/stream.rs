//! A connection to a daemon, on its socket or its port.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use mcpx_config::Endpoint;

pub(crate) enum Stream {
    Unix(UnixStream),
    Tcp(TcpStream),
}

impl Stream {
    pub(crate) fn open(endpoint: &Endpoint, limit: Option<Duration>) -> io::Result<Self> {
        let (host, port) = match endpoint {
            Endpoint::Socket(path) => return UnixStream::connect(path).map(Self::Unix),
            Endpoint::Http { host, port } => (host.trim_matches(['[', ']']), *port),
        };
        let mut outcome = Err(ErrorKind::NotFound.into());
        for address in (host, port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| match limit {
                Some(limit) => TcpStream::connect_timeout(&address, limit),
                None => TcpStream::connect(address),
            });
        }
        let stream = outcome?;
        stream.set_nodelay(true)?;
        Ok(Self::Tcp(stream))
    }

    /// How long one read or write may wait.
    pub(crate) fn limit_waits(&self, limit: Option<Duration>) {
        // macOS refuses once the other end has closed, when nothing waits anyway.
        let _ = match self {
            Self::Unix(it) => it.set_read_timeout(limit).and(it.set_write_timeout(limit)),
            Self::Tcp(it) => it.set_read_timeout(limit).and(it.set_write_timeout(limit)),
        };
    }
}

pub(crate) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Unix(stream) => stream.read(buffer),
            Self::Tcp(stream) => stream.read(buffer),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Unix(stream) => stream.write(bytes),
            Self::Tcp(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
