//! Reads the `auth` of a server or an API. No fault quotes a value.

use coverage_ledger_probe::Declaration;
use jsonc_parser::ast::Value;
use url::Url;

use crate::document::Document;
use crate::fault::Result;
use crate::fields::Fields;
use crate::keys::Shape::Text;
use crate::keys::{Key, Keys, Shape};
use crate::kind::Kind;
use crate::launch::{Auth, OAuth, PrivateKey};

const GRANTS: &[&str] = &["authorization_code", "client_credentials"];
/// The parameters that mcpx sets itself, or that would replace those or its way to be answered.
#[rustfmt::skip]
const OWN_PARAMS: &[&str] = &[
    "client_assertion", "client_assertion_type", "client_id", "client_secret", "code_challenge",
    "code_challenge_method", "grant_type", "redirect_uri", "request", "request_uri", "resource",
    "response_mode", "response_type", "scope", "state",
];

const TYPE: Key = Key::required("type", Text, "The kind of credential");
const TOKEN: Key = Key::required("token", Text, "Sent as `Authorization: Bearer`");
const BASIC: &[Key] = &[
    Key::optional("username", Text, "The user's name"),
    Key::optional("password", Text, "The user's password"),
];
const HEADER: &[Key] = &[
    Key::required("name", Text, "The header's name"),
    Key::required("value", Text, "The header's value"),
];
const CLIENT_ID: Key = Key::optional("clientId", Text, "A client that is registered already");
const CLIENT_SECRET: Key = Key::optional("clientSecret", Text, "That client's secret");

#[rustfmt::skip]
pub(crate) const OF_SERVER: Types = Types {
    owner: "Server.auth",
    read_oauth: oauth,
    oauth: &[
        Key::optional("assumePkce", Shape::Like(Kind::Switch), "Whether to log in at an issuer that does not declare PKCE"),
        CLIENT_ID,
        CLIENT_SECRET,
        Key::optional("clientMetadataUrl", Text, "Where your client metadata document is"),
        Key::optional("dpop", Shape::Like(Kind::Switch), "Whether tokens are bound to a key; by default, if the server requires it"),
        Key::optional("grant", Shape::Choice, "Whether a user logs in, or the client acts for itself").one_of(GRANTS).by_default("authorization_code"),
        Key::optional("issuer", Text, "The only authorization server to deal with, as its metadata names it"),
        Key::optional("keyId", Text, "The `kid` of the private key"),
        Key::optional("params", Shape::Pairs, "More parameters for the request that begins a login, such as `access_type`"),
        Key::optional("privateKey", Text, "A P-256 or RSA key in PEM, with which the client signs"),
        Key::optional("privateKeyFile", Text, "A file that holds that key, from the directory of this file"),
        Key::optional("redirectPort", Shape::Port, "The port in http://127.0.0.1:PORT/callback; by default any"),
        Key::optional("redirectUri", Text, "The redirect address that the client has registered, if it is another"),
        Key::optional("resource", Shape::Like(Kind::Switch), "Whether requests name the server in `resource`; by default they do"),
        Key::optional("scopes", Shape::OneOrMore, "What to ask for, in place of what the server suggests"),
    ],
};

/// The credentials of an API, which has no login, discovery or signed assertion.
#[rustfmt::skip]
pub(crate) const OF_API: Types = Types {
    owner: "Api.auth",
    read_oauth: oauth_of_api,
    oauth: &[
        CLIENT_ID,
        CLIENT_SECRET,
        Key::optional("grant", Shape::Choice, "Refuses any grant but client credentials"),
        Key::optional("scopes", Shape::OneOrMore, "What to ask for, in place of what the spec demands"),
        Key::optional("token", Text, "An access token, in place of a client"),
    ],
};

/// The types of `auth` that a server or an API has. The two differ only in `oauth`.
#[derive(Clone, Copy)]
pub(crate) struct Types {
    owner: &'static str,
    oauth: &'static [Key],
    read_oauth: fn(&Fields<'_>) -> Result<Auth>,
}

impl Types {
    /// Each type, with the keys that it takes.
    pub(crate) fn each(self) -> impl Iterator<Item = (&'static str, Keys)> {
        let Self { owner, oauth, .. } = self;
        let kinds = ["bearer", "basic", "header", "oauth"].into_iter();
        kinds.zip([&[TOKEN], BASIC, HEADER, oauth].map(|rows| Keys { owner, rows }))
    }

    pub(crate) fn declarations(self) -> impl Iterator<Item = Declaration> {
        self.each().flat_map(|(kind, keys)| {
            keys.declarations()
                .chain([TYPE.declare_choice(keys.owner, kind)])
        })
    }
}

/// Reads a credential of any type, or gives `None` if the ledger has switched that type off.
pub(crate) fn parse(
    document: &Document<'_>,
    object: &Value<'_>,
    types: Types,
) -> Result<Option<Auth>> {
    let read = |rows| -> Result<_> {
        let owner = types.owner;
        let mut fields = Fields::of(document, object, "`auth`", Keys { owner, rows })?;
        fields.prefix = "auth.";
        Ok(fields)
    };
    let untyped = read(&[])?;
    let kind = untyped.text(TYPE.name)?.unwrap_or_default();
    let Some((_, keys)) = types.each().find(|(name, _)| *name == kind) else {
        return Err(untyped.expected(TYPE.name, "bearer, basic, header or oauth"));
    };
    if TYPE.is_choice_dropped(keys.owner, &kind) {
        return Ok(None);
    }
    let fields = read(keys.rows)?;
    if let Some(name) = other_key(&fields, &keys.names()) {
        let known = keys.names().join(", ");
        let problem = format!("is unknown: the type {kind} takes {known}");
        return Err(fields.rejected(name, problem));
    }
    Ok(Some(match &*kind {
        "bearer" => bearer(&fields)?,
        "basic" => {
            let username = fields.text("username")?.unwrap_or_default();
            let password = fields.text("password")?.unwrap_or_default();
            if username.contains(':') || (username.is_empty() && password.is_empty()) {
                return Err(fields.expected("username", "a name with no colon"));
            }
            Auth::Basic { username, password }
        }
        "header" => {
            let name = line(&fields, "name")?;
            if !mcpx_wire::headers::is_name(&name) {
                return Err(fields.expected("name", "the name of an HTTP header"));
            }
            let value = line(&fields, "value")?;
            Auth::Header { name, value }
        }
        _ => (types.read_oauth)(&fields)?,
    }))
}

/// The first key, in alphabetical order, that is neither `type` nor one of `allowed`.
fn other_key<'a>(fields: &Fields<'a>, allowed: &[&str]) -> Option<&'a str> {
    let keys = fields.present().map(|member| member.name.as_str());
    keys.filter(|key| *key != TYPE.name && !allowed.contains(key))
        .min()
}

fn line(fields: &Fields<'_>, key: &str) -> Result<String> {
    match fields.text(key)?.as_deref().map(str::trim) {
        None | Some("") => Err(fields.rejected(key, "is missing or empty")),
        Some(text) if text.contains(char::is_control) => Err(fields.expected(key, "one line")),
        Some(text) => Ok(text.to_owned()),
    }
}

fn bearer(fields: &Fields<'_>) -> Result<Auth> {
    line(fields, "token").map(|token| Auth::Bearer { token })
}

fn oauth_of_api(fields: &Fields<'_>) -> Result<Auth> {
    if fields.get("token").is_some() {
        return match other_key(fields, &["token"]) {
            Some(key) => Err(fields.rejected(key, "cannot go with `token`")),
            None => bearer(fields),
        };
    }
    let grant = fields.text("grant")?;
    if grant.is_some_and(|grant| grant != "client_credentials") {
        let expected = "client_credentials, since an API has no browser login";
        return Err(fields.expected("grant", expected));
    }
    if fields.text("clientSecret")?.is_none() {
        let problem = "is oauth, which for an API needs `token`, or `clientId` and `clientSecret`";
        return Err(fields.rejected("type", problem));
    }
    oauth(fields)
}

fn oauth(fields: &Fields<'_>) -> Result<Auth> {
    let private_key = match (fields.text("privateKey")?, fields.text("privateKeyFile")?) {
        (Some(_), Some(_)) => {
            return Err(fields.rejected("privateKeyFile", "cannot go with `privateKey`"));
        }
        (Some(text), None) => Some(PrivateKey::Text(text)),
        (None, file) => file.map(|file| PrivateKey::File(fields.document.file.base.join(file))),
    };
    let read_switch = |text: String| Kind::Switch.parse(&text).ok()?.as_bool();
    let switch = |key| fields.parsed(key, "true or false", read_switch);
    let read_port = |port: String| port.parse().ok().filter(|port| *port > 0);
    let is_machine_grant = |grant: String| {
        GRANTS
            .contains(&&*grant)
            .then(|| grant == "client_credentials")
    };
    let grants = "authorization_code or client_credentials";
    let urls = "an https:// URL with a path, and no user, fragment, `.` or `..`";
    let redirects =
        "an http:// URL on localhost or 127.0.0.1, or an https:// URL, with no user or fragment";
    let scopes = fields.texts("scopes")?.join(" ");
    let scopes = scopes.split_whitespace().map(str::to_owned).collect();
    let oauth = OAuth {
        client_id: fields.text("clientId")?,
        client_secret: fields.text("clientSecret")?,
        client_metadata_url: fields.parsed("clientMetadataUrl", urls, client_id_url)?,
        issuer: fields.text("issuer")?,
        scopes: fields.get("scopes").map(|_| scopes),
        redirect_port: fields.parsed("redirectPort", "a port, from 1 to 65535", read_port)?,
        redirect_uri: fields.parsed("redirectUri", redirects, redirect_uri)?,
        omits_resource: switch("resource")? == Some(false),
        params: fields.pairs("params")?,
        is_machine: fields
            .parsed("grant", grants, is_machine_grant)?
            .unwrap_or(false),
        private_key,
        key_id: fields.text("keyId")?,
        dpop: switch("dpop")?,
        assumes_pkce: switch("assumePkce")?.unwrap_or(false),
    };
    let (has_secret, has_key) = (oauth.client_secret.is_some(), oauth.private_key.is_some());
    let is_named_by_url = oauth.client_metadata_url.is_some() && !has_secret;
    let mut names = oauth.params.iter().map(|(name, _)| name.as_str());
    if let Some(name) = names.find(|name| OWN_PARAMS.contains(name)) {
        Err(fields.rejected("params", format!("cannot set `{name}`")))
    } else if oauth.redirect_uri.is_some() && oauth.redirect_port.is_some() {
        Err(fields.rejected("redirectPort", "cannot go with `redirectUri`"))
    } else if has_secret && has_key {
        Err(fields.rejected("clientSecret", "cannot go with a private key"))
    } else if oauth.is_machine && !(has_secret || has_key) {
        let problem = "needs `clientSecret`, `privateKey` or `privateKeyFile`";
        Err(fields.rejected("grant", problem))
    } else if (has_secret || has_key) && oauth.client_id.is_none() && !is_named_by_url {
        Err(fields.rejected("clientId", "is missing, and a secret or a key needs it"))
    } else {
        Ok(Auth::OAuth(oauth.into()))
    }
}

/// The URL, if OAuth allows it as the id of a client.
fn client_id_url(url: String) -> Option<String> {
    let before_query = url.split('?').next()?;
    let (host, path) = before_query.strip_prefix("https://")?.split_once('/')?;
    let has_dots = path.split('/').any(|part| part == "." || part == "..");
    let is_refused = path.is_empty() || has_dots || host.contains('@') || url.contains('#');
    (!is_refused).then_some(url)
}

/// The address, if MCP allows a redirect to it: on this machine, or else by HTTPS.
fn redirect_uri(text: String) -> Option<String> {
    let url = Url::parse(&text).ok()?;
    let is_local = matches!(url.host_str()?, "localhost" | "127.0.0.1") && url.port() != Some(0);
    let is_secure = url.scheme() == "https" || (url.scheme() == "http" && is_local);
    let is_plain = url.fragment().is_none() && !url.authority().contains('@');
    (is_secure && is_plain).then_some(text)
}
