//! The `auth` of a server or an API.

use std::collections::BTreeMap;
use std::path::PathBuf;

use coverage_ledger_probe::Declaration;
use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;

use crate::document::Document;
use crate::keys::{Key, Keys};
use crate::setting::Kind;

pub(crate) const GRANTS: &[&str] = &["authorization_code", "client_credentials"];

const TYPE: Key = Key::required("type", "The kind of credential");
const BEARER: &[Key] = &[Key::required("token", "Sent as `Authorization: Bearer`")];
const BASIC: &[Key] = &[
    Key::optional("username", "The user's name"),
    Key::optional("password", "The user's password"),
];
const HEADER: &[Key] = &[
    Key::required("name", "The header's name"),
    Key::required("value", "The header's value"),
];
const CLIENT_ID: Key = Key::optional("clientId", "A client that is registered already");
const CLIENT_SECRET: Key = Key::optional("clientSecret", "That client's secret");

pub(crate) const OF_SERVER: Types = Types {
    owner: "Server.auth",
    oauth: &[
        Key::optional(
            "assumePkce",
            "Whether to log in at an issuer that has no metadata in which to declare PKCE",
        ),
        CLIENT_ID,
        CLIENT_SECRET,
        Key::optional(
            "clientMetadataUrl",
            "Where your client metadata document is",
        ),
        Key::optional(
            "dpop",
            "Whether tokens are bound to a key; by default, if the server requires it",
        ),
        Key::optional(
            "grant",
            "Whether a user logs in, or the client acts for itself",
        )
        .one_of(GRANTS)
        .by_default("authorization_code"),
        Key::optional("issuer", "The only authorization server to deal with"),
        Key::optional("keyId", "The `kid` of the private key"),
        Key::optional(
            "privateKey",
            "A P-256 or RSA key in PEM, with which the client signs",
        ),
        Key::optional(
            "privateKeyFile",
            "A file that holds that key, from the directory of this file",
        ),
        Key::optional(
            "redirectPort",
            "The port in http://127.0.0.1:PORT/callback; by default any",
        ),
        Key::optional(
            "scopes",
            "What to ask for, in place of what the server suggests",
        ),
    ],
};

/// An API has no login, no discovery and no signed assertion, so it takes no key for those.
pub(crate) const OF_API: Types = Types {
    owner: "Api.auth",
    oauth: &[
        CLIENT_ID,
        CLIENT_SECRET,
        Key::optional("grant", "Refuses any grant but client credentials"),
        Key::optional(
            "scopes",
            "What to ask for, in place of what the spec demands",
        ),
        Key::optional("token", "An access token, in place of a client"),
    ],
};

/// The types of `auth` that a server or an API has. The two differ only in the keys of `oauth`.
#[derive(Clone, Copy)]
pub(crate) struct Types {
    owner: &'static str,
    oauth: &'static [Key],
}

impl Types {
    /// Each type, with the keys that it takes.
    pub(crate) fn each(self) -> impl Iterator<Item = (&'static str, Keys)> {
        let Self { owner, oauth } = self;
        let all = [
            ("bearer", BEARER),
            ("basic", BASIC),
            ("header", HEADER),
            ("oauth", oauth),
        ];
        all.map(|(kind, rows)| (kind, Keys { owner, rows }))
            .into_iter()
    }

    pub(crate) fn declarations(self) -> impl Iterator<Item = Declaration> {
        self.each().flat_map(|(kind, keys)| {
            keys.declarations()
                .chain([TYPE.declare_choice(keys.owner, kind)])
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Auth {
    Bearer { token: String },
    Basic { username: String, password: String },
    Header { name: String, value: String },
    OAuth(Box<OAuth>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    /// The only authorization server to deal with.
    pub issuer: Option<String>,
    /// In place of those that the server suggests.
    pub scopes: Option<Vec<String>>,
    pub redirect_port: Option<u16>,
    /// The user vouches that an issuer with no metadata supports PKCE.
    pub assumes_pkce: bool,
    /// It acts for itself, by client credentials, and so needs no user.
    pub is_machine: bool,
    pub private_key: Option<PrivateKey>,
    pub key_id: Option<String>,
    /// `None` leaves it to the server.
    pub dpop: Option<bool>,
}

/// In PEM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PrivateKey {
    Text(String),
    File(PathBuf),
}

impl Auth {
    /// Its `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Bearer { .. } => "bearer",
            Self::Basic { .. } => "basic",
            Self::Header { .. } => "header",
            Self::OAuth(_) => "oauth",
        }
    }
}

/// A fault fails its server alone, since some hosts keep an `auth` of their own shape in the same
/// files. No error quotes a value.
pub(crate) fn of_server<'a>(
    document: &Document<'a>,
    object: &Value<'a>,
) -> Result<Option<Auth>, String> {
    parse(document, object, OF_SERVER, |fields| {
        Ok(Auth::OAuth(fields.oauth()?.into()))
    })
}

/// One credential of an API.
pub(crate) fn of_api<'a>(
    document: &Document<'a>,
    object: &Value<'a>,
) -> Result<Option<Auth>, String> {
    parse(document, object, OF_API, |fields| fields.oauth_of_api())
}

/// `None` if the ledger has switched its type off.
fn parse<'a>(
    document: &Document<'a>,
    object: &Value<'a>,
    types: Types,
    oauth: fn(&Fields<'_, '_>) -> Result<Auth, String>,
) -> Result<Option<Auth>, String> {
    let members = (document.members(object, "`auth`")).map_err(|error| error.to_string())?;
    let untyped = Fields::of(document, object, members.iter());
    let kind = untyped.text(TYPE.name)?.unwrap_or_default();
    let Some((_, keys)) = types.each().find(|(name, _)| *name == kind) else {
        return Err(untyped.fault(TYPE.name, "must be bearer, basic, header or oauth"));
    };
    if TYPE.is_choice_dropped(keys.owner, &kind) {
        return Ok(None);
    }
    let fields = Fields::of(document, object, keys.given(members));
    let is_unknown = |key: &&&str| **key != TYPE.name && keys.find(key).is_none();
    if let Some(key) = fields.members.keys().find(is_unknown) {
        let cause = format!("is unknown: the type {kind} takes {}", keys.listed());
        return Err(fields.fault(key, &cause));
    }
    Ok(Some(match &*kind {
        "bearer" => Auth::Bearer {
            token: fields.line("token")?,
        },
        "basic" => {
            let username = fields.text("username")?.unwrap_or_default();
            let password = fields.text("password")?.unwrap_or_default();
            if username.contains(':') || (username.is_empty() && password.is_empty()) {
                return Err(fields.fault("username", "must be a name with no colon"));
            }
            Auth::Basic { username, password }
        }
        "header" => {
            let name = fields.line("name")?;
            let fits = |it: char| it.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(it);
            if !name.chars().all(fits) {
                return Err(fields.fault("name", "must be the name of an HTTP header"));
            }
            let value = fields.line("value")?;
            Auth::Header { name, value }
        }
        _ => oauth(&fields)?,
    }))
}

struct Fields<'v, 'a> {
    document: &'v Document<'a>,
    object: &'v Value<'a>,
    members: BTreeMap<&'v str, &'v ObjectProp<'a>>,
}

impl<'v, 'a> Fields<'v, 'a> {
    /// A null counts as absent.
    fn of(
        document: &'v Document<'a>,
        object: &'v Value<'a>,
        members: impl Iterator<Item = &'v ObjectProp<'a>>,
    ) -> Self {
        let given = members.filter(|member| !matches!(member.value, Value::NullKeyword(_)));
        Self {
            document,
            object,
            members: given.map(|it| (it.name.as_str(), it)).collect(),
        }
    }

    fn fault(&self, key: &str, cause: &str) -> String {
        match self.members.get(key) {
            Some(member) => self.fault_at(&member.value, key, cause),
            None => self.fault_at(self.object, key, cause),
        }
    }

    fn fault_at(&self, at: &impl Ranged, key: &str, cause: &str) -> String {
        (self.document.error(at, format!("`auth.{key}` {cause}"))).to_string()
    }

    fn expanded(&self, key: &str, value: &Value<'_>) -> Result<String, String> {
        let written = self.document.scalar(value, &format!("`auth.{key}`"));
        (self.document.expander)
            .expand(&written.map_err(|error| error.to_string())?)
            .map_err(|cause| self.fault_at(value, key, &format!("has no value: {cause}")))
    }

    /// An empty one counts as absent, so that `${NAME:-}` can leave it out.
    fn text(&self, key: &str) -> Result<Option<String>, String> {
        let text = (self.members.get(key)).map(|member| self.expanded(key, &member.value));
        Ok(text.transpose()?.filter(|text| !text.is_empty()))
    }

    fn line(&self, key: &str) -> Result<String, String> {
        match self.text(key)?.as_deref().map(str::trim) {
            None | Some("") => Err(self.fault(key, "is missing or empty")),
            Some(text) if text.contains(char::is_control) => {
                Err(self.fault(key, "must be one line"))
            }
            Some(text) => Ok(text.to_owned()),
        }
    }

    fn parsed<T>(
        &self,
        key: &str,
        must: &str,
        read: impl FnOnce(String) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let read = |text| read(text).ok_or_else(|| self.fault(key, &format!("must be {must}")));
        self.text(key)?.map(read).transpose()
    }

    fn scopes(&self) -> Result<Option<Vec<String>>, String> {
        let items = match self.members.get("scopes").map(|member| &member.value) {
            None => return Ok(None),
            Some(Value::Array(array)) => &array.elements[..],
            Some(one) => std::slice::from_ref(one),
        };
        let mut scopes = Vec::new();
        for item in items {
            let text = self.expanded("scopes", item)?;
            scopes.extend(text.split_whitespace().map(str::to_owned));
        }
        Ok(Some(scopes))
    }

    fn oauth_of_api(&self) -> Result<Auth, String> {
        if self.members.contains_key("token") {
            let mut keys = self.members.keys();
            return match keys.find(|key| !["type", "token"].contains(key)) {
                Some(key) => Err(self.fault(key, "cannot go with `token`")),
                None => self.line("token").map(|token| Auth::Bearer { token }),
            };
        }
        let must = "client_credentials, since an API has no browser login";
        self.parsed("grant", must, |grant| {
            (grant == "client_credentials").then_some(())
        })?;
        if self.text("clientSecret")?.is_none() {
            let cause =
                "is oauth, which for an API needs `token`, or `clientId` and `clientSecret`";
            return Err(self.fault("type", cause));
        }
        Ok(Auth::OAuth(self.oauth()?.into()))
    }

    fn oauth(&self) -> Result<OAuth, String> {
        let private_key = match (self.text("privateKey")?, self.text("privateKeyFile")?) {
            (Some(_), Some(_)) => {
                return Err(self.fault("privateKeyFile", "cannot go with `privateKey`"));
            }
            (Some(text), None) => Some(PrivateKey::Text(text)),
            (None, file) => file.map(|it| PrivateKey::File(self.document.file.base.join(it))),
        };
        let is_client_id = |url: &String| {
            let before_query = url.split('?').next().unwrap_or_default();
            let parts = (before_query.strip_prefix("https://")).and_then(|it| it.split_once('/'));
            parts.is_some_and(|(host, path)| {
                let has_dots = path.split('/').any(|it| it == "." || it == "..");
                !(path.is_empty() || has_dots || host.contains('@') || url.contains('#'))
            })
        };
        let switch = |key| {
            self.parsed(key, "true or false", |text| {
                Kind::Switch.parse(&text).ok()?.as_bool()
            })
        };
        let grants = "authorization_code or client_credentials";
        let is_machine = self.parsed("grant", grants, |grant| match &*grant {
            "authorization_code" => Some(false),
            "client_credentials" => Some(true),
            _ => None,
        });
        let oauth = OAuth {
            client_id: self.text("clientId")?,
            client_secret: self.text("clientSecret")?,
            client_metadata_url: self.parsed(
                "clientMetadataUrl",
                "an https:// URL with a path, and no user, fragment, `.` or `..`",
                |url| Some(url).filter(is_client_id),
            )?,
            issuer: self.text("issuer")?,
            scopes: self.scopes()?,
            redirect_port: self.parsed("redirectPort", "a port, from 1 to 65535", |port| {
                port.parse().ok().filter(|port| *port > 0)
            })?,
            is_machine: is_machine?.unwrap_or(false),
            private_key,
            key_id: self.text("keyId")?,
            dpop: switch("dpop")?,
            assumes_pkce: switch("assumePkce")?.unwrap_or(false),
        };
        let (has_secret, has_key) = (oauth.client_secret.is_some(), oauth.private_key.is_some());
        let is_named_by_url = oauth.client_metadata_url.is_some() && !has_secret;
        if has_secret && has_key {
            Err(self.fault("clientSecret", "cannot go with a private key"))
        } else if oauth.is_machine && !(has_secret || has_key) {
            let cause = "needs `clientSecret`, `privateKey` or `privateKeyFile`";
            Err(self.fault("grant", cause))
        } else if (has_secret || has_key) && oauth.client_id.is_none() && !is_named_by_url {
            Err(self.fault("clientId", "is missing, and a secret or a key needs it"))
        } else {
            Ok(oauth)
        }
    }
}
