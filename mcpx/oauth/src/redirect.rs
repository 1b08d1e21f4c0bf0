//! The address to which an issuer sends the browser back.

use mcpx_config::OAuth;
use reqwest::Url;

pub(crate) struct Redirect {
    /// The port on which the login listens.
    pub(crate) port: u16,
    pub(crate) uri: String,
}

impl Redirect {
    /// The config's address to the letter, since issuers compare it so. A local one with no port
    /// gets the listener's, as RFC 8252 has it.
    pub(crate) fn new(config: &OAuth, port: u16) -> Self {
        let uri = match (&config.redirect_uri, local(config)) {
            (Some(_), Some(mut url)) if url.port().is_none() => {
                url.set_port(Some(port)).expect("it has a host");
                url.into()
            }
            (Some(uri), _) => uri.clone(),
            (None, _) => format!("http://127.0.0.1:{port}/callback"),
        };
        Self { port, uri }
    }
}

/// The config's address, if it leads to this machine.
pub(crate) fn local(config: &OAuth) -> Option<Url> {
    let url = Url::parse(config.redirect_uri.as_ref()?).ok()?;
    (url.scheme() == "http").then_some(url)
}
