//! Finds a server's authorization server, and which client to be there.

use std::sync::Arc;

use mcpx_http::{HttpError, Target};
use mcpx_wire::{Rule, rule};
use reqwest::header::{ACCEPT, CONNECTION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use rmcp::transport::auth::{AuthorizationMetadata, AuthorizationMetadataSource as Source};
use rmcp::transport::{AuthError, AuthorizationManager};
use serde_json::{Value, json};

use crate::account::Account;
use crate::challenge::{AuthResponse, Challenge};
use crate::endpoint::{OAuthHttpAdapter, TIME_LIMIT, require_secure, without_credentials};
use crate::error::FlowError;
use crate::redirect::Redirect;
use crate::scopes::words;
use crate::token_store::{Client, Issuer, StoredLogin, now_ms};

/// Takes no client's credentials to another issuer than their own.
pub(crate) const ISSUER_BINDING: Rule = rule!("oauth.issuer-binding");
/// Refuses to log in at an issuer that does not declare PKCE.
pub(crate) const PKCE_REQUIRED: Rule = rule!("oauth.pkce-required");

pub(crate) const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const DEVICE_ENDPOINT: &str = "device_authorization_endpoint";

/// The request that draws a challenge. It needs a login wherever anything does, and changes
/// nothing.
const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;

pub(crate) struct Discovery {
    pub(crate) manager: AuthorizationManager,
    pub(crate) metadata: AuthorizationMetadata,
    pub(crate) issuer: Issuer,
    pub(crate) uses_dpop: bool,
    /// The config's scopes, or else those that the server suggests.
    pub(crate) scopes: Vec<String>,
    adapter: Arc<OAuthHttpAdapter>,
}

fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

fn is_of_origin(metadata: &AuthorizationMetadata, server: &Url) -> bool {
    let origin = server.origin().ascii_serialization();
    let issuer = metadata.issuer.as_ref();
    issuer.is_some_and(|issuer| issuer.strip_suffix('/').unwrap_or(issuer) == origin)
}

/// Requires that the endpoints which get credentials are at the issuer's origin. Anyone can publish
/// metadata that merely names an issuer.
fn require_own_endpoints(metadata: &AuthorizationMetadata, issuer: &str) -> Result<(), FlowError> {
    let origin = |url: &str| Some(Url::parse(url).ok()?.origin());
    let more = |key| Some((key, metadata.additional_fields.get(key)?.as_str()?));
    let token = Some(("token_endpoint", &*metadata.token_endpoint));
    let endpoints = [token, more("revocation_endpoint"), more(DEVICE_ENDPOINT)];
    for (key, url) in endpoints.into_iter().flatten() {
        if ISSUER_BINDING.refuses(origin(url) != origin(issuer)) {
            return Err(FlowError::ForeignEndpoint(key));
        }
    }
    Ok(())
}

/// Fetches the issuer's metadata at the origin's root. 2025-03-26 has it there whatever the
/// server's path, under which rmcp looks first.
async fn metadata_at_root(
    adapter: &OAuthHttpAdapter,
    server: &Url,
) -> Option<AuthorizationMetadata> {
    let url = server.join("/.well-known/oauth-authorization-server");
    let url = url.ok()?;
    let answer = adapter.send(Method::GET, url.as_str(), HeaderMap::new(), Vec::new());
    let answer = answer.await.ok()?;
    let metadata = serde_json::from_slice(answer.body()).ok();
    metadata.filter(|metadata| answer.status().is_success() && is_of_origin(metadata, server))
}

impl Account {
    pub(crate) async fn discover(&self, stored: &StoredLogin) -> Result<Discovery, FlowError> {
        let server = without_credentials(&self.url);
        require_secure(&server, "URL", server.as_str())?;
        let challenge = self.probe().await?.or(stored.challenge.clone());
        let adapter = Arc::new(OAuthHttpAdapter::new(server.clone()));
        let manager =
            AuthorizationManager::new_with_oauth_http_client(server.clone(), adapter.clone());
        let mut manager = manager.await?;
        let header = challenge.as_ref().map(Challenge::header);
        let (mut metadata, source) = self.resolve(&manager, &adapter, header.as_deref()).await?;
        // An issuer under the path stays, if the config names it or a login was made there.
        let earlier = stored.issuer.as_ref().map(|issuer| &issuer.id);
        let own = self.config.issuer.as_ref().or(earlier);
        let both = own.zip(metadata.issuer.as_ref());
        let is_own = both.is_some_and(|(own, found)| is_same_issuer(own, found));
        if source == Source::AuthorizationServerMetadata
            && !(is_own || is_of_origin(&metadata, &server))
            && let Some(at_root) = metadata_at_root(&adapter, &server).await
        {
            metadata = at_root;
        }
        if challenge.is_none() && !source.is_discovered() {
            return Err(FlowError::NoIssuer);
        }
        manager.set_metadata(metadata.clone());

        let fields = &metadata.additional_fields;
        let more = |key: &str| fields.get(key).cloned().unwrap_or_default();
        let described = adapter.resource.lock().unwrap().clone();
        let described = described.filter(|_| source == Source::ProtectedResourceMetadata);
        let methods = serde_json::from_value(more("token_endpoint_auth_methods_supported"));
        let origin = server.origin().ascii_serialization();
        let token_endpoint = require_secure(&server, "token endpoint", &metadata.token_endpoint)?;
        let issuer = Issuer {
            id: metadata.issuer.clone().unwrap_or(origin),
            token_endpoint: token_endpoint.into(),
            revocation_endpoint: more("revocation_endpoint").as_str().map(str::to_owned),
            methods: methods.unwrap_or_default(),
            resource: described.unwrap_or_else(|| server.to_string()),
        };
        if let Ok(url) = Url::parse(&issuer.id) {
            let issuer = self.mask(without_credentials(&url).as_str());
            let server = &self.remote.name;
            tracing::debug!(server, issuer, ?source, "found the issuer");
        }
        self.check_issuer(&issuer, stored)?;
        let scopes = match &self.config.scopes {
            Some(scopes) => scopes.clone(),
            None => manager.select_initial_scopes(&[]).await,
        };
        let requires_dpop = challenge.is_some_and(|challenge| challenge.requires_dpop);
        Ok(Discovery {
            uses_dpop: self.config.dpop.unwrap_or(requires_dpop),
            manager,
            metadata,
            issuer,
            scopes,
            adapter,
        })
    }

    /// Finds the issuer's metadata. It may name another issuer than its address does only if the
    /// config names that one too.
    async fn resolve(
        &self,
        manager: &AuthorizationManager,
        adapter: &OAuthHttpAdapter,
        challenge: Option<&str>,
    ) -> Result<(AuthorizationMetadata, Source), FlowError> {
        let (expected, received) = match manager.resolve_metadata_from_challenge(challenge).await {
            Ok(resolved) => return Ok((resolved.metadata, resolved.source)),
            Err(AuthError::AuthorizationServerMismatch {
                expected_issuer,
                received_issuer,
            }) => (expected_issuer, received_issuer),
            Err(error) => return Err(error.into()),
        };
        let own = self.config.issuer.as_ref();
        if !own.is_some_and(|own| is_same_issuer(own, &received)) {
            return Err(FlowError::IssuerMismatch { expected, received });
        }
        adapter.alias.get_or_init(|| (received.clone(), expected));
        let mut resolved = manager.resolve_metadata_from_challenge(challenge).await?;
        require_own_endpoints(&resolved.metadata, &received)?;
        resolved.metadata.issuer = Some(received);
        Ok((resolved.metadata, resolved.source))
    }

    /// The challenge with which the server refuses a request with no token, if it does.
    async fn probe(&self) -> Result<Option<Challenge>, FlowError> {
        let target = Target::new(&self.remote)?;
        for (method, body) in [(Method::POST, PROBE), (Method::GET, "")] {
            let request = target
                .request(method, &target.url, HeaderMap::new())
                .header(ACCEPT, "application/json, text/event-stream")
                // The issuer may be at this origin too, and its requests take no kept connection.
                .header(CONNECTION, "close")
                .header(CONTENT_TYPE, "application/json");
            let response = request.body(body).timeout(TIME_LIMIT).send().await;
            let answer = AuthResponse::of(&response.map_err(HttpError::from)?);
            if answer.refusal.is_some() {
                return Ok(Some(answer.challenge.unwrap_or_default()));
            }
        }
        Ok(None)
    }

    /// Refuses a change of issuer. A client from the config belongs to the issuer that the config
    /// names, or else to its first.
    fn check_issuer(&self, found: &Issuer, stored: &StoredLogin) -> Result<(), FlowError> {
        let first = stored.issuer.as_ref().map(|issuer| &issuer.id);
        let first = first.filter(|_| self.config.client_id.is_some());
        let found = &found.id;
        match self.config.issuer.as_ref().or(first) {
            Some(own) if ISSUER_BINDING.refuses(!is_same_issuer(own, found)) => {
                Err(FlowError::OtherIssuer(found.clone(), own.clone()))
            }
            _ => Ok(()),
        }
    }
}

impl Discovery {
    pub(crate) fn supports(&self, feature: &str) -> bool {
        self.metadata.additional_fields.get(feature) == Some(&true.into())
    }

    pub(crate) fn device_endpoint(&self) -> Option<&str> {
        self.metadata
            .additional_fields
            .get(DEVICE_ENDPOINT)?
            .as_str()
    }

    /// Requires PKCE with S256. The user can vouch only for an issuer that lists no methods.
    pub(crate) fn check_pkce(&self, is_assumed: bool) -> Result<(), FlowError> {
        let methods = self.metadata.code_challenge_methods_supported.as_ref();
        let has_s256 = methods.map(|all| all.iter().any(|method| method == "S256"));
        if PKCE_REQUIRED.refuses(!has_s256.unwrap_or(is_assumed)) {
            let lists_others = methods.is_some();
            return Err(FlowError::NoPkce { lists_others });
        }
        Ok(())
    }

    /// The config's client, or its metadata document, or the one registered before, or a new one.
    /// One with no redirect is for the device flow.
    pub(crate) async fn client(
        &mut self,
        account: &Account,
        stored: &StoredLogin,
        redirect: Option<&Redirect>,
        scopes: &[&str],
    ) -> Result<Client, FlowError> {
        let takes_documents = self.supports("client_id_metadata_document_supported");
        let document = account.config.client_metadata_url.clone();
        let document = document.filter(|_| takes_documents);
        if let Some(id) = account.config.client_id.clone().or(document) {
            return Ok(Client {
                id,
                ..Client::default()
            });
        }
        let allows = |own: &Vec<String>| scopes.iter().all(|&scope| own.contains(&scope.into()));
        let port = redirect.map_or(0, |redirect| redirect.port);
        let own_uri = redirect.and(account.config.redirect_uri.clone());
        if let Some((issuer, client)) = stored.issuer.as_ref().zip(stored.client.as_ref())
            && client.redirect_port == Some(port)
            && client.redirect_uri == own_uri
            && client.scopes.as_ref().is_none_or(allows)
            && client.secret_expires_ms.is_none_or(|end| end > now_ms())
            && !ISSUER_BINDING.refuses(issuer.id != self.issuer.id)
        {
            return Ok(client.clone());
        }
        let Some(endpoint) = self.metadata.registration_endpoint.clone() else {
            let issuer = self.issuer.id.clone();
            return Err(FlowError::NoRegistration(issuer, takes_documents));
        };
        match redirect {
            Some(Redirect { uri, .. }) => {
                _ = self.manager.register_client("mcpx", uri, scopes).await?
            }
            None => self.register_device(&endpoint, scopes).await?,
        }
        let answer = self.adapter.last_answer.lock().unwrap().clone();
        let text =
            |key: &str| Some(answer[key].as_str()?.to_owned()).filter(|text| !text.is_empty());
        let no_id = || AuthError::RegistrationFailed("the answer has no `client_id`".to_owned());
        let end = answer["client_secret_expires_at"].as_u64();
        let end = end.filter(|end| *end > 0);
        Ok(Client {
            id: text("client_id").ok_or_else(no_id)?,
            redirect_port: Some(port),
            redirect_uri: own_uri,
            secret: text("client_secret"),
            secret_expires_ms: end.map(|seconds| seconds.saturating_mul(1000)),
            method: text("token_endpoint_auth_method"),
            scopes: answer["scope"].as_str().map(words),
        })
    }

    /// Registers a client for the device flow, which rmcp does not know.
    async fn register_device(&self, endpoint: &str, scopes: &[&str]) -> Result<(), FlowError> {
        let mut client = json!({
            "client_name": "mcpx",
            "application_type": "native",
            "grant_types": [DEVICE_GRANT, "refresh_token"],
            "response_types": [],
            "token_endpoint_auth_method": "none",
        });
        if !scopes.is_empty() {
            client["scope"] = Value::from(scopes.join(" "));
        }
        let json = HeaderValue::from_static("application/json");
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, json)]);
        let body = client.to_string().into_bytes();
        let answer = self.adapter.send(Method::POST, endpoint, headers, body);
        let answer = answer.await?;
        if answer.status().is_success() {
            return Ok(());
        }
        let (status, said) = (answer.status(), String::from_utf8_lossy(answer.body()));
        Err(AuthError::RegistrationFailed(format!("HTTP {status}: {said}")).into())
    }
}
