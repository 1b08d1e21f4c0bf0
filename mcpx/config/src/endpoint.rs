//! Where a daemon listens.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use crate::variables::is_made_of;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Socket(PathBuf),
    /// An IPv6 host keeps its brackets.
    Http {
        host: String,
        port: u16,
    },
}

/// Text that is no endpoint. It is not quoted, since it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it must be a socket's path, or http://HOST:PORT")]
pub struct EndpointError;

impl Endpoint {
    pub fn is_on_this_machine(&self) -> bool {
        let Self::Http { host, .. } = self else {
            return true;
        };
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost" || address.is_ok_and(|ip| ip.is_loopback())
    }
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let Some(rest) = text.strip_prefix("http://") else {
            let prefixed = text.strip_prefix("unix://").or(text.strip_prefix("unix:"));
            let is_path = prefixed.is_some() || text.contains('/') || !text.contains(':');
            let path = prefixed.unwrap_or(text);
            let is_path = is_path && !path.is_empty() && !path.contains("://");
            let socket = is_path.then(|| Self::Socket(path.into()));
            return socket.ok_or(EndpointError);
        };
        let authority = rest.trim_end_matches('/');
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port),
            _ => (authority, "80"),
        };

        let port = port.parse().map_err(|_| EndpointError)?;
        let is_host = !host.is_empty() && is_made_of(host, "-._[]:");
        let host = host.to_ascii_lowercase();
        let endpoint = is_host.then_some(Self::Http { host, port });
        endpoint.ok_or(EndpointError)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => match path.to_string_lossy() {
                bare if bare.parse() == Ok(Self::Socket((*bare).into())) => out.write_str(&bare),
                ambiguous => write!(out, "unix://{ambiguous}"),
            },
            Self::Http { host, port } => write!(out, "http://{host}:{port}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Endpoint;

    #[test]
    fn a_path_or_a_plain_http_url_is_an_endpoint_and_nothing_else_is() {
        for (text, plain, is_here) in [
            ("/run/a:b", "/run/a:b", true),
            ("unix:///run/a", "/run/a", true),
            ("http://LocalHost:7/", "http://localhost:7", true),
            ("http://[::1]", "http://[::1]:80", true),
            ("http://host.example:7", "http://host.example:7", false),
        ] {
            let endpoint: Endpoint = text.parse().unwrap();
            assert_eq!(endpoint.to_string(), plain);
            assert_eq!(endpoint.is_on_this_machine(), is_here);
        }
        for text in
            "unix: host:7 https://a http:// http://a:7/v1 http://u:p@a http://a\r\nb".split(' ')
        {
            assert!(text.parse::<Endpoint>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_path_that_would_read_as_something_else_keeps_its_prefix() {
        for text in ["unix://a:7", "unix://unix:/a"] {
            assert_eq!(text.parse::<Endpoint>().unwrap().to_string(), text);
        }
    }
}
