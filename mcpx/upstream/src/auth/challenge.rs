//! What a server's answer says of the credentials that it was given.

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode, Url};
use rmcp::transport::WWWAuthenticateParams;
use serde::{Deserialize, Serialize};

pub(super) const MAX_SCOPES: usize = 256;
pub(super) const NONCE_WANTED: &str = "use_dpop_nonce";

/// A `WWW-Authenticate` header that asks for an OAuth token.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Challenge {
    /// Where the protected resource's metadata is.
    pub(super) metadata: Option<String>,
    pub(super) scopes: Vec<String>,
    /// It takes no bearer token.
    pub(super) requires_dpop: bool,
}

pub(super) struct Verdict {
    pub(super) refusal: Option<Refusal>,
    pub(super) challenge: Option<Challenge>,
    pub(super) nonce: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Refusal {
    Token,
    Scope,
    Nonce,
}

impl Verdict {
    pub(super) fn of(response: &Response) -> Self {
        let values = response.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let header = Vec::from_iter(values.map(|it| String::from_utf8_lossy(it.as_bytes())));
        let (challenge, error) = Challenge::parse(&header.join(", "), response.url()).unzip();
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

pub(super) fn nonce(headers: &HeaderMap) -> Option<String> {
    Some(headers.get("dpop-nonce")?.to_str().ok()?.to_owned())
}

impl Challenge {
    /// With its error code, which may be empty.
    fn parse(header: &str, server: &Url) -> Option<(Self, String)> {
        let (bearer, dpop) = (offers(header, "bearer"), offers(header, "dpop"));
        if !(bearer || dpop) {
            return None;
        }
        let params = WWWAuthenticateParams::parse(header, server);
        let scopes = params.scope.iter().flat_map(|it| it.split_whitespace());
        let challenge = Self {
            metadata: params.resource_metadata_url.map(String::from),
            scopes: scopes.take(MAX_SCOPES).map(str::to_owned).collect(),
            requires_dpop: !bearer,
        };
        Some((challenge, params.error.unwrap_or_default()))
    }

    /// As a header again.
    pub(super) fn header(&self) -> String {
        let quote = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"");
        let metadata = quote(self.metadata.as_deref().unwrap_or_default());
        let scope = quote(&self.scopes.join(" "));
        format!(r#"Bearer scope="{scope}", resource_metadata="{metadata}""#)
    }
}

fn offers(header: &str, scheme: &str) -> bool {
    let plain = header.replace(r"\\", "").replace("\\\"", "");
    let unquoted = String::from_iter(plain.split('"').step_by(2));
    let mut leads = (unquoted.split(',')).filter_map(|part| part.split_whitespace().next());
    leads.any(|lead| lead.eq_ignore_ascii_case(scheme))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(header: &str) -> Option<Challenge> {
        let server = Url::parse("https://a.example/mcp").unwrap();
        Challenge::parse(header, &server).map(|(challenge, _)| challenge)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_scheme_counts_only_outside_quotes(realm in r#"(, |Bearer |\\"|\\\\|é){0,6}"#) {
            let other = format!(r#"Basic realm="{realm}""#);
            prop_assert!(parse(&other).is_none());
            let requires_dpop = |rest| parse(&format!("{other}, {rest}")).unwrap().requires_dpop;
            prop_assert!(requires_dpop("DPoP algs=ES256"));
            prop_assert!(!requires_dpop("DPoP, bearer"));
        }

        #[test]
        fn a_challenge_survives_being_written(scopes in prop::collection::vec(r#"[a:,"\\]{1,4}"#, 0..4)) {
            let metadata = Some("https://a.example/m".to_owned());
            let challenge = Challenge { metadata, scopes, requires_dpop: false };
            prop_assert!(parse(&challenge.header()) == Some(challenge));
        }
    }
}
