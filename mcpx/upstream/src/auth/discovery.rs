//! Finds a server's authorization server, and which client to be there.

use std::sync::Arc;

use mcpx_wire::Rule;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Method, Url};
use rmcp::transport::auth::{AuthorizationMetadata, AuthorizationMetadataSource as Source};
use rmcp::transport::{AuthError, AuthorizationManager};

use super::account::Account;
use super::challenge::{Challenge, Verdict};
use super::vault::{Client, Issuer, Stored, now_ms};
use super::web::{Courier, TIME_LIMIT, bare, secure};
use super::words;
use crate::http::{Target, describe};

/// Takes no client's credentials to another issuer than their own.
pub(crate) const ISSUER_BINDING: Rule = Rule("oauth.issuer-binding");
/// Refuses to log in at an issuer that does not declare PKCE.
pub(crate) const PKCE_REQUIRED: Rule = Rule("oauth.pkce-required");

/// It needs a login wherever anything does, and changes nothing.
const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;

pub(super) struct Found {
    pub(super) manager: AuthorizationManager,
    pub(super) metadata: AuthorizationMetadata,
    pub(super) issuer: Issuer,
    pub(super) uses_dpop: bool,
    /// The config's, or else those that the server suggests.
    pub(super) scopes: Vec<String>,
    source: Source,
    courier: Arc<Courier>,
}

/// With its causes, which rmcp's own text leaves out.
pub(super) fn explain(error: AuthError) -> String {
    let first: &dyn std::error::Error = &error;
    let causes = std::iter::successors(Some(first), |&cause| cause.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

fn is_of_origin(metadata: &AuthorizationMetadata, server: &Url) -> bool {
    let origin = server.origin().ascii_serialization();
    (metadata.issuer.as_ref()).is_some_and(|it| it.strip_suffix('/').unwrap_or(it) == origin)
}

/// 2025-03-26 has it there whatever the server's path, under which rmcp looks first.
async fn metadata_at_root(courier: &Courier, server: &Url) -> Option<AuthorizationMetadata> {
    let url = server
        .join("/.well-known/oauth-authorization-server")
        .ok()?;
    let answer = courier.carry(Method::GET, url.as_str(), HeaderMap::new(), Vec::new());
    let answer = answer.await.ok().filter(|it| it.status().is_success())?;
    let metadata = serde_json::from_slice(answer.body()).ok();
    metadata.filter(|it| is_of_origin(it, server))
}

impl Account {
    pub(super) async fn discover(&self, stored: &Stored) -> Result<Found, String> {
        let server = bare(&self.url);
        secure(&server, "URL", server.as_str())?;
        let challenge = self.probe().await?.or(stored.challenge.clone());
        let courier = Arc::new(Courier::new(server.clone()));
        let manager =
            AuthorizationManager::new_with_oauth_http_client(server.clone(), courier.clone());
        let mut manager = manager.await.map_err(explain)?;
        let header = challenge.as_ref().map(Challenge::header);
        let resolved = manager.resolve_metadata_from_challenge(header.as_deref());
        let resolved = resolved.await.map_err(explain)?;
        let (mut metadata, source) = (resolved.metadata, resolved.source);
        // An issuer under the path stays, if the config names it or a login was made there.
        let own = (self.config.issuer.as_ref()).or(stored.issuer.as_ref().map(|it| &it.id));
        let is_own = (own.zip(metadata.issuer.as_ref())).is_some_and(|(a, b)| is_same_issuer(a, b));
        let is_settled = is_own || is_of_origin(&metadata, &server);
        if source == Source::AuthorizationServerMetadata && !is_settled {
            metadata = (metadata_at_root(&courier, &server).await).unwrap_or(metadata);
        }
        if challenge.is_none() && !source.is_discovered() {
            return Err("it asks for no login, and names no authorization server".to_owned());
        }
        manager.set_metadata(metadata.clone());

        let more = |key: &str| {
            metadata
                .additional_fields
                .get(key)
                .cloned()
                .unwrap_or_default()
        };
        let described =
            (courier.resource()).filter(|_| source == Source::ProtectedResourceMetadata);
        let methods = serde_json::from_value(more("token_endpoint_auth_methods_supported"));
        let issuer = Issuer {
            id: (metadata.issuer.clone()).unwrap_or_else(|| server.origin().ascii_serialization()),
            token_endpoint: secure(&server, "token endpoint", &metadata.token_endpoint)?.into(),
            revocation_endpoint: more("revocation_endpoint").as_str().map(str::to_owned),
            methods: methods.unwrap_or_default(),
            resource: described.unwrap_or_else(|| server.to_string()),
        };
        self.check_issuer(&issuer, stored)?;
        let scopes = match &self.config.scopes {
            Some(scopes) => scopes.clone(),
            None => manager.select_initial_scopes(&[]).await,
        };
        let requires_dpop = challenge.is_some_and(|it| it.requires_dpop);
        Ok(Found {
            uses_dpop: self.config.dpop.unwrap_or(requires_dpop),
            manager,
            metadata,
            issuer,
            scopes,
            source,
            courier,
        })
    }

    /// How it refuses a request with no token, if it does.
    async fn probe(&self) -> Result<Option<Challenge>, String> {
        let target = Target::new(&self.remote).map_err(|error| format!("it {error}"))?;
        for (method, body) in [(Method::POST, PROBE), (Method::GET, "")] {
            let request = (target.request(method, &target.url, HeaderMap::new()))
                .header(ACCEPT, "application/json, text/event-stream")
                .header(CONTENT_TYPE, "application/json");
            let response = request.body(body).timeout(TIME_LIMIT).send().await;
            let unreachable = |error| format!("it cannot be reached: {}", describe(error));
            let verdict = Verdict::of(&response.map_err(unreachable)?);
            if verdict.refusal.is_some() {
                return Ok(Some(verdict.challenge.unwrap_or_default()));
            }
        }
        Ok(None)
    }

    /// A client from the config belongs to the issuer that the config names, or else to its first.
    fn check_issuer(&self, found: &Issuer, stored: &Stored) -> Result<(), String> {
        let first = (stored.issuer.as_ref()).filter(|_| self.config.client_id.is_some());
        let Some(own) = self.config.issuer.as_ref().or(first.map(|it| &it.id)) else {
            return Ok(());
        };
        if ISSUER_BINDING.refuses(!is_same_issuer(own, &found.id)) {
            return Err(format!(
                "it names the authorization server {}, and its credentials belong to {own}; if \
                 it has moved, set `auth.issuer`",
                found.id
            ));
        }
        Ok(())
    }
}

impl Found {
    pub(super) fn promises(&self, feature: &str) -> bool {
        (self.metadata.additional_fields.get(feature)).is_some_and(|it| *it == true)
    }

    /// Only for an issuer with no metadata, as 2025-03-26 allows, can the user vouch instead.
    pub(super) fn check_pkce(&self, is_assumed: bool) -> Result<(), String> {
        let methods = self.metadata.code_challenge_methods_supported.as_ref();
        let (is_supported, remedy) = match self.source.is_discovered() {
            true => (
                methods.is_some_and(|all| all.iter().any(|it| it == "S256")),
                "",
            ),
            false => (
                is_assumed,
                ", and has no metadata; if you know that it does, set `auth.assumePkce`",
            ),
        };
        if PKCE_REQUIRED.refuses(!is_supported) {
            return Err(format!(
                "its authorization server does not say that it supports PKCE with S256{remedy}"
            ));
        }
        Ok(())
    }

    /// The config's client, or its metadata document, or the one registered before, or a new one.
    pub(super) async fn client(
        &mut self,
        account: &Account,
        stored: &Stored,
        (port, redirect_uri): (u16, &str),
        scopes: &[&str],
    ) -> Result<Client, String> {
        let takes_documents = self.promises("client_id_metadata_document_supported");
        let document = (account.config.client_metadata_url.clone()).filter(|_| takes_documents);
        if let Some(id) = account.config.client_id.clone().or(document) {
            return Ok(Client {
                id,
                ..Client::default()
            });
        }
        if let Some((issuer, client)) = stored.issuer.as_ref().zip(stored.client.as_ref())
            && client.redirect_port == Some(port)
            && (client.scopes.as_ref())
                .is_none_or(|own| scopes.iter().all(|scope| own.iter().any(|it| it == scope)))
            && client.secret_expires_ms.is_none_or(|end| end > now_ms())
            && !ISSUER_BINDING.refuses(issuer.id != self.issuer.id)
        {
            return Ok(client.clone());
        }
        if self.metadata.registration_endpoint.is_none() {
            let other = if takes_documents {
                ", or set `auth.clientMetadataUrl`"
            } else {
                ""
            };
            return Err(format!(
                "{} registers no clients by itself: register one there, and set `auth.clientId` \
                 and `auth.redirectPort`{other}",
                self.issuer.id
            ));
        }
        let registered = self.manager.register_client("mcpx", redirect_uri, scopes);
        let registered = registered.await.map_err(explain)?;
        let answer = self.courier.last_answer();
        let end = (answer["client_secret_expires_at"].as_u64()).filter(|end| *end > 0);
        Ok(Client {
            id: registered.client_id,
            redirect_port: Some(port),
            secret: registered.client_secret,
            secret_expires_ms: end.map(|seconds| seconds.saturating_mul(1000)),
            method: (answer["token_endpoint_auth_method"].as_str()).map(str::to_owned),
            scopes: answer["scope"].as_str().map(words),
        })
    }
}
