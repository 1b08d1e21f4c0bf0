//! What a server's answer says of the credentials that it was given.

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode, Url};
use rmcp::transport::WWWAuthenticateParams;
use serde::{Deserialize, Serialize};

pub(crate) const MAX_SCOPES: usize = 256;
pub(crate) const NONCE_WANTED: &str = "use_dpop_nonce";

/// A `WWW-Authenticate` header that asks for an OAuth token.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Challenge {
    /// Where the protected resource's metadata is.
    pub(crate) metadata: Option<String>,
    pub(crate) scopes: Vec<String>,
    /// Whether the server takes only DPoP tokens.
    pub(crate) requires_dpop: bool,
}

pub(crate) struct AuthResponse {
    pub(crate) refusal: Option<Refusal>,
    pub(crate) challenge: Option<Challenge>,
    pub(crate) nonce: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    Token,
    Scope,
    Nonce,
}

impl AuthResponse {
    pub(crate) fn of(response: &Response) -> Self {
        let values = response.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let texts = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
        let header = texts.collect::<Vec<_>>().join(", ");
        let (challenge, error) = Challenge::parse(&header, response.url()).unzip();
        let refusal = match (response.status(), error.as_deref()) {
            (StatusCode::UNAUTHORIZED, Some(NONCE_WANTED)) => Some(Refusal::Nonce),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, Some("insufficient_scope")) => {
                Some(Refusal::Scope)
            }
            (StatusCode::UNAUTHORIZED, _) => Some(Refusal::Token),
            _ => None,
        };
        Self {
            refusal,
            challenge,
            nonce: nonce(response.headers()),
        }
    }
}

pub(crate) fn nonce(headers: &HeaderMap) -> Option<String> {
    Some(headers.get("dpop-nonce")?.to_str().ok()?.to_owned())
}

impl Challenge {
    /// Parses a header into its challenge and its error code, which may be empty.
    pub(crate) fn parse(header: &str, server: &Url) -> Option<(Self, String)> {
        let mut offers = offers(header);
        offers.retain(|offer| ["bearer", "dpop"].contains(&&*offer.scheme));
        if offers.is_empty() {
            return None;
        }
        let parameter = |wanted: &str| {
            let mut all = offers.iter().flat_map(|offer| &offer.parameters);
            all.find(|(name, _)| name == wanted)
                .map_or("", |(_, value)| value.as_str())
        };
        // rmcp judges where a pointer may lead.
        let quoted = quote(parameter("resource_metadata"));
        let pointer = format!("resource_metadata={quoted}");
        let metadata = WWWAuthenticateParams::parse(&pointer, server).resource_metadata_url;
        let scopes = parameter("scope").split_whitespace();
        let challenge = Self {
            metadata: metadata.map(String::from),
            scopes: scopes.take(MAX_SCOPES).map(str::to_owned).collect(),
            requires_dpop: offers.iter().all(|offer| offer.scheme == "dpop"),
        };
        Some((challenge, parameter("error").to_owned()))
    }

    /// The challenge as a header again.
    pub(crate) fn header(&self) -> String {
        let metadata = quote(self.metadata.as_deref().unwrap_or_default());
        let scope = quote(&self.scopes.join(" "));
        format!("Bearer scope={scope}, resource_metadata={metadata}")
    }
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

/// One scheme of a header, with its own parameters. Names are in lower case.
struct Offer {
    scheme: String,
    parameters: Vec<(String, String)>,
}

/// Splits a header into its schemes. Some servers part parameters by spaces or semicolons, or leave
/// a URL unquoted.
fn offers(header: &str) -> Vec<Offer> {
    let (mut offers, mut rest) = (Vec::<Offer>::new(), header);
    loop {
        let (gap, text) = split_at_first(rest, |c| !is_gap(c));
        if text.is_empty() {
            return offers;
        }
        let (name, after) = split_at_first(text, |c| is_gap(c) || c == '=');
        let name = name.to_ascii_lowercase();
        rest = after;
        if let Some(text) = after.trim_start().strip_prefix('=') {
            let (value, after) = read_value(text.trim_start());
            rest = after;
            if let Some(offer) = offers.last_mut() {
                offer.parameters.push((name, value));
            }
        } else if offers.is_empty() || gap.contains(',') {
            let (scheme, parameters) = (name, Vec::new());
            offers.push(Offer { scheme, parameters });
        }
    }
}

fn is_gap(character: char) -> bool {
    character.is_whitespace() || ",;".contains(character)
}

fn split_at_first(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

/// Reads a parameter's value, and gives what follows it too.
fn read_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = split_at_first(text, is_gap);
        return (value.to_owned(), rest);
    };
    let (mut value, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(header: &str) -> Option<Challenge> {
        let server = Url::parse("https://a.example/mcp").unwrap();
        Challenge::parse(header, &server).map(|(challenge, _)| challenge)
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn a_scheme_counts_only_outside_quotes(realm in r#"(, |Bearer |\\"|\\\\|é){0,6}"#) {
            let other = format!(r#"Basic realm="{realm}""#);
            prop_assert!(parse(&other).is_none());
            let requires_dpop = |rest| parse(&format!("{other}, {rest}")).unwrap().requires_dpop;
            prop_assert!(requires_dpop("DPoP algs=ES256"));
            prop_assert!(!requires_dpop("DPoP, bearer"));
        }

        #[test]
        fn a_parameter_counts_only_under_its_own_name_and_scheme(
            said in r#"(scope=|resource_metadata=/x|[, "\\é]){0,6}"#,
            gap in "( |, |; |,,)",
            equals in " ?= ?",
        ) {
            let said = quote(&said);
            let header = format!("Basic scope=b, Bearer no_scope={said}{gap}SCOPE{equals}a, Other ==");
            let challenge = parse(&header).unwrap();
            prop_assert_eq!(challenge.scopes, ["a"]);
            prop_assert_eq!(challenge.metadata, None);
        }

        #[test]
        fn any_header_is_read_to_its_end(header in r#"(Bearer|[a=,; "\\é]){0,12}"#) {
            prop_assert!(offers(&header).len() <= header.len());
        }

        #[test]
        fn a_challenge_survives_being_written(scopes in prop::collection::vec(r#"[a:,"\\]{1,4}"#, 0..4)) {
            let metadata = Some("https://a.example/m".to_owned());
            let challenge = Challenge { metadata, scopes, requires_dpop: false };
            prop_assert!(parse(&challenge.header()) == Some(challenge));
        }
    }
}
