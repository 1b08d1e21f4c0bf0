//! The URIs of resources: which are passed on to a server, and how RFC 3986 spells one.

use mcpx_api::resource_uri;
use mcpx_upstream::{List, Upstream};
use mcpx_wire::Rule;
use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::context::Context;
use crate::failure::Failure;

pub(super) const VALID_URI: Rule = Rule("resources.valid-uri");
pub(super) const NO_TRAVERSAL: Rule = Rule("resources.no-traversal");

impl Context {
    /// The server's own spelling of a URI that a caller gave. What a server lists is always good.
    pub(crate) async fn own_uri(&self, upstream: &Upstream, uri: &str) -> Result<String, Failure> {
        let has_control = uri.contains(char::is_control);
        let (has_scheme, climbs) = (scheme(uri).is_some(), climbs(uri));
        if has_control || !has_scheme || climbs || uri.contains('%') {
            let listing = self.gather(List::Resources, vec![upstream]).await;
            let listed = || listing.items().map(|(_, resource)| &resource.key);
            let namespace = &upstream.config.namespace;
            let given = resource_uri(namespace, uri);
            let found = (listed().find(|own| *own == uri)).or_else(|| {
                listed().find(|own| offered(namespace, own) == given || escaped(own) == uri)
            });
            if let Some(own) = found {
                return Ok(own.clone());
            }
        }
        let is_valid = !has_control && (has_scheme || self.has_template_for(upstream, uri).await);
        let fault = if VALID_URI.refuses(!is_valid) {
            "is no URI, which needs a scheme and has no control character"
        } else if NO_TRAVERSAL.refuses(climbs) {
            "has `..` in its path; name the file without it"
        } else {
            return Ok(uri.to_owned());
        };
        Err(Failure::invalid(format!("{uri:?} {fault}")))
    }

    async fn has_template_for(&self, upstream: &Upstream, uri: &str) -> bool {
        let templates = self.gather(List::Templates, vec![upstream]).await;
        let mut leads = (templates.items()).filter_map(|(_, it)| it.key.split('{').next());
        leads.any(|lead| uri.starts_with(lead))
    }
}

/// The URI under which an MCP caller is offered a server's resource.
pub(crate) fn offered(namespace: &str, own: &str) -> String {
    escaped(&resource_uri(namespace, own))
}

pub(super) fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "+-.".contains(it);
    let begins_well = scheme.starts_with(|it: char| it.is_ascii_alphabetic());
    (begins_well && scheme.chars().all(is_allowed)).then_some(scheme)
}

/// Percent-encodes what may not stand where it does. A valid URI stays as it is.
pub(crate) fn escaped(uri: &str) -> String {
    // Only a host may be in brackets.
    let host = scheme(uri).and_then(|scheme| uri[scheme.len()..].strip_prefix("://"));
    let path = host.map_or(0, |rest| {
        uri.len() - rest.len() + rest.find(['/', '?', '#']).unwrap_or(rest.len())
    });
    let (bytes, fragment) = (uri.as_bytes(), uri.find('#'));
    let mut spelt = String::with_capacity(uri.len());
    for (at, &byte) in bytes.iter().enumerate() {
        let may_stand = match byte {
            b'[' | b']' => at < path,
            b'#' => fragment == Some(at),
            b'%' => {
                (bytes.get(at + 1..at + 3)).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
            }
            _ => byte.is_ascii_alphanumeric() || b"-._~:/?@!$&'()*+,;=".contains(&byte),
        };
        if may_stand {
            spelt.push(byte.into());
        } else {
            spelt.push_str(percent_encode_byte(byte));
        }
    }
    spelt
}

/// Whether it names a file by way of a parent directory, however that is spelt.
fn climbs(uri: &str) -> bool {
    let Some(scheme) = scheme(uri).filter(|it| it.eq_ignore_ascii_case("file")) else {
        return false;
    };
    let path = percent_decode_str(&uri[scheme.len() + 1..]).decode_utf8_lossy();
    path.split(['/', '\\', '?', '#']).any(|part| part == "..")
}
