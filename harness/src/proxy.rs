//! An HTTP proxy that refuses everything.
//!
//! A hollowed setting falls back to its default, which may be a public URL. This keeps such a
//! request on the machine.

use std::sync::LazyLock;

use crate::mock::MockServer;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";
const REFUSAL: &str = "403 Forbidden\r\n\r\nThe test harness allows no request beyond loopback.\n";

static URL: LazyLock<String> = LazyLock::new(|| MockServer::start(|_| REFUSAL).url);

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
