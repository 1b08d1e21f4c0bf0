//! Matches credentials to an operation's security schemes, and puts them in its requests.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use mcpx_config::{Api, Auth, OAuth};
use mcpx_oauth::{endpoint, fixed_header};
use mcpx_secrets::{Secrets, basic, escape};
use mcpx_wire::value::{items, members, text};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;
use tokio::sync::Mutex;

use super::body::FORM;
use super::document::Document;
use super::error::RequestError;
use super::request::{Request, add_to_query};
use super::style::Location;

const AUTHORIZATION: &str = "authorization";
const ESCAPED_IN_COOKIES: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\');
/// How early a token is replaced. It must not run out on its way.
const EARLY: Duration = Duration::from_secs(10);

pub(super) enum Credential {
    Fixed(Location, String, String),
    Issued(Client),
}

/// An OAuth client that gets a token by client credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Client {
    token_url: String,
    id: String,
    secret: String,
    scope: String,
}

/// An operation's credentials: those of the first requirement that the credentials meet. Many specs
/// name no requirement, or no scheme at all, and then a credential is used as best it can be.
pub(super) fn grants(document: &Document, operation: &Value, config: &Api) -> Vec<Credential> {
    let scheme = |name: &str| document.resolve(&document.schemes()[name]).ok();
    let requirements = operation.get("security").or(document.root.get("security"));
    let asks = |demand: &&Value| members(demand).next().is_some();
    let demands = requirements.into_iter().flat_map(items);
    let demands: Vec<_> = demands.filter(asks).collect();
    if requirements.is_some() && demands.is_empty() && document.schemes().is_object() {
        return Vec::new();
    }
    let credential = |name: &str, scopes: &Value, is_lenient: bool| {
        let scheme = scheme(name)?;
        let own = config.credentials.iter();
        let mut own = own.filter(|(named, _)| named.as_ref().is_none_or(|named| named == name));
        own.find_map(|(named, auth)| {
            Credential::under(scheme, name, scopes, auth, is_lenient || named.is_some())
        })
    };
    let is_in_headers = |name: &str| {
        let key = scheme(name).filter(|scheme| scheme["in"] == "header");
        let key = key.map_or("", |scheme| text(&scheme["name"]));
        let mut headers = config.headers.iter();
        headers.any(|(name, _)| name.eq_ignore_ascii_case(key))
    };
    let meet = |demand: &Value, is_lenient: bool| {
        let open = members(demand).filter(|(name, _)| !is_in_headers(name));
        let grants = open.map(|(name, scopes)| credential(name, scopes, is_lenient));
        let all: Vec<_> = grants.collect::<Option<_>>()?;
        (!all.is_empty()).then_some(all)
    };
    let met = |is_lenient| demands.iter().find_map(|demand| meet(demand, is_lenient));
    met(false).or_else(|| met(true)).unwrap_or_else(|| {
        let [(None, auth)] = &config.credentials[..] else {
            return Vec::new();
        };
        let mut names = members(document.schemes()).map(|scheme| scheme.0);
        let suited = names.find_map(|name| credential(name, &Value::Null, false));
        let otherwise = || match auth {
            Auth::OAuth(oauth) => Some(Credential::issued("", oauth, &Value::Null)),
            _ => Credential::for_server(auth),
        };
        Vec::from_iter(suited.or_else(otherwise))
    })
}

impl Credential {
    /// The header that an MCP server would be sent for this `auth`.
    pub(super) fn for_server(auth: &Auth) -> Option<Self> {
        let (name, value) = fixed_header(auth)?;
        Some(Self::Fixed(Location::Header, name.to_owned(), value))
    }

    fn issued(token_url: &str, oauth: &OAuth, scopes: &Value) -> Self {
        let demanded = || items(scopes).map(text).collect::<Vec<_>>().join(" ");
        let configured = oauth.scopes.as_ref().map(|scopes| scopes.join(" "));
        Self::Issued(Client {
            token_url: token_url.to_owned(),
            id: oauth.client_id.clone().unwrap_or_default(),
            secret: oauth.client_secret.clone().unwrap_or_default(),
            scope: configured.unwrap_or_else(demanded),
        })
    }

    /// The credential that `auth` gives under a scheme. Where it is lenient, a token may serve as
    /// an API key.
    fn under(
        scheme: &Value,
        own: &str,
        scopes: &Value,
        auth: &Auth,
        is_lenient: bool,
    ) -> Option<Self> {
        let key = text(&scheme["name"]);
        let is_for_key = |name: &str| name.eq_ignore_ascii_case(key) || name == own;
        let as_key = |value: &String| {
            let place = Location::named(text(&scheme["in"]))?;
            (place != Location::Path).then(|| Self::Fixed(place, key.to_owned(), value.clone()))
        };
        let kind = match text(&scheme["type"]) {
            "http" => text(&scheme["scheme"]),
            other => other,
        };
        match (&*kind.to_ascii_lowercase(), auth) {
            ("apikey", Auth::Header { name, value }) if is_for_key(name) => as_key(value),
            // That is how Swagger 2 has to describe a bearer token.
            ("apikey", Auth::Bearer { .. }) if key.eq_ignore_ascii_case(AUTHORIZATION) => {
                Self::for_server(auth)
            }
            ("apikey", Auth::Bearer { token }) if is_lenient => as_key(token),
            ("basic", Auth::Basic { .. }) => Self::for_server(auth),
            ("bearer" | "oauth2" | "openidconnect", Auth::Bearer { .. }) => Self::for_server(auth),
            ("oauth2", Auth::OAuth(oauth)) => {
                let mut flows = [&scheme["flows"]["clientCredentials"], scheme].into_iter();
                let url = flows.find_map(|flow| flow["tokenUrl"].as_str())?;
                Some(Self::issued(url, oauth, scopes))
            }
            _ => None,
        }
    }

    /// Resolves a relative `tokenUrl` against the operation's server, as OpenAPI says.
    pub(super) fn resolve_against(&mut self, server: &Url) {
        if let Self::Issued(client) = self
            && !client.token_url.is_empty()
            && let Ok(url) = server.join(&client.token_url)
        {
            client.token_url = url.into();
        }
    }

    /// Whether it is the value of this parameter, which then is no argument.
    pub(super) fn fills(&self, place: Location, name: &str) -> bool {
        let (own_place, own_name) = match self {
            Self::Fixed(place, name, _) => (*place, &**name),
            Self::Issued(_) => (Location::Header, AUTHORIZATION),
        };
        own_place == place && own_name.eq_ignore_ascii_case(name)
    }

    /// Puts a fixed credential in a request. Does nothing for one that needs a token.
    pub(super) fn place(&self, request: &mut Request) -> Result<(), RequestError> {
        match self {
            Self::Fixed(Location::Query, name, value) => {
                let pair = format!("{}={}", escape(name), escape(value));
                add_to_query(&mut request.url, &pair);
                request.keys.push(pair);
                Ok(())
            }
            Self::Fixed(Location::Cookie, name, value) => {
                let value = utf8_percent_encode(value, ESCAPED_IN_COOKIES);
                request.add_cookie(&format!("{name}={value}"))
            }
            Self::Fixed(_, name, value) => request.set_header(name, value),
            Self::Issued(_) => Ok(()),
        }
    }

    /// Puts the credential in a request. Gives the token that it used, if that was kept from an
    /// earlier call.
    pub(super) async fn apply(
        &self,
        request: &mut Request,
        tokens: &Tokens,
        secrets: &Secrets,
    ) -> Result<Option<String>, RequestError> {
        let Self::Issued(client) = self else {
            return self.place(request).map(|()| None);
        };
        let mut kept = tokens.0.lock().await;
        let is_live = |token: &&Token| token.ends.is_none_or(|end| Instant::now() + EARLY < end);
        let known = kept.get(client).filter(is_live);
        let known = known.map(|token| token.text.clone());
        if known.is_none() {
            let token = client.ask(&request.url, secrets).await;
            let token = token.map_err(|cause| RequestError::NoToken(cause.into()))?;
            kept.insert(client.clone(), token);
        }
        request.set_header(AUTHORIZATION, &format!("Bearer {}", kept[client].text))?;
        Ok(known)
    }
}

struct Token {
    text: String,
    ends: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Tokens(Mutex<HashMap<Client, Token>>);

impl Tokens {
    pub(super) async fn forget(&self, token: &str) {
        self.0.lock().await.retain(|_, kept| kept.text != token);
    }
}

impl Client {
    async fn ask(&self, api: &Url, secrets: &Secrets) -> Result<Token, RequestError> {
        if self.token_url.is_empty() {
            return Err(RequestError::NoTokenUrl);
        }
        let url = endpoint::require_secure(api, "`tokenUrl`", &self.token_url)?;
        let (id, secret) = (escape(&self.id), escape(&self.secret));
        let mut form = "grant_type=client_credentials".to_owned();
        if !self.scope.is_empty() {
            form += &format!("&scope={}", escape(&self.scope));
        }
        let mut request = Request::new(Method::POST, url.clone());
        request.set_header("content-type", FORM)?;
        request.set_header("accept", "application/json")?;
        let bare = request.headers.clone();
        let login = basic(&id, &secret);
        secrets.learn("auth.clientSecret", &login);
        request.set_header(AUTHORIZATION, &format!("Basic {login}"))?;
        let mut answer =
            endpoint::fetch(Method::POST, &url, request.headers, form.clone().into()).await?;
        // Many servers take a client's secret only in the form.
        if [StatusCode::BAD_REQUEST, StatusCode::UNAUTHORIZED].contains(&answer.status()) {
            form += &format!("&client_id={id}&client_secret={secret}");
            answer = endpoint::fetch(Method::POST, &url, bare, form.into()).await?;
        }
        let said: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let token = said["access_token"].as_str();
        let Some(token) = token.filter(|_| answer.status().is_success()) else {
            let (error, more) = (text(&said["error"]), text(&said["error_description"]));
            let detail = format!(" {error} {more}").trim_end().to_owned();
            return Err(RequestError::Status(answer.status(), detail));
        };
        secrets.learn("token", token);
        let life = said["expires_in"].as_u64().map(Duration::from_secs);
        Ok(Token {
            text: token.to_owned(),
            ends: life.and_then(|life| Instant::now().checked_add(life)),
        })
    }
}
