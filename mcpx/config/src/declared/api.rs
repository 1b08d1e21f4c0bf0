//! An HTTP API whose OpenAPI document declares its tools.

use jsonc_parser::ast::Value;
use wildmatch::WildMatch;

use super::{BLOCK, DESCRIPTION, DISABLED, Fields, NAME};
use crate::entry::check_url;
use crate::keys::{Key, Keys};
use crate::{Auth, Error, Launch, Server, auth, shown};

pub(super) const KEYS: Keys = Keys {
    owner: "Api",
    rows: &[
        NAME,
        DESCRIPTION,
        DISABLED,
        BLOCK,
        Key::required("spec", "The file or URL of its OpenAPI document"),
        Key::optional("baseUrl", "In place of the spec's first server"),
        METHODS_KEY,
        Key::optional("include", "Globs of the only operations to offer"),
        Key::optional("exclude", "Globs of operations to leave out"),
        Key::optional("headers", "Sent with each request"),
        Key::optional("auth", "Its credential, or one for each security scheme"),
        Key::optional("envFile", "Files of values for its variables"),
    ],
};
const METHODS_KEY: Key = Key::optional("methods", "The HTTP methods whose operations are tools")
    .one_of(&[
        "get", "head", "options", "post", "put", "patch", "delete", "trace", "all", "*",
    ]);
const READ_METHODS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Api {
    /// A URL, or an absolute path.
    pub spec: String,
    /// Differs for each state of the spec's file, so that an edit makes another launch.
    stamp: Option<u64>,
    pub base_url: Option<String>,
    pub methods: Vec<&'static str>,
    include: Option<Vec<String>>,
    exclude: Vec<String>,
    pub headers: Vec<(String, String)>,
    /// Each with the security scheme that it is for, unless it is for whichever suits it.
    pub credentials: Vec<(Option<String>, Auth)>,
}

impl Api {
    /// As a spec spells them. Those that only read come first.
    pub const METHODS: [&str; 8] = [
        "get", "head", "options", "post", "put", "patch", "delete", "trace",
    ];

    /// Whether `include` and `exclude` let through an operation that goes by these labels.
    pub fn selects(&self, labels: &[String]) -> bool {
        let matches = |glob: &String| {
            let glob = WildMatch::new(glob);
            labels.iter().any(|label| glob.matches(label))
        };
        let is_included = (self.include.as_ref()).is_none_or(|it| it.iter().any(matches));
        is_included && !self.exclude.iter().any(matches)
    }

    pub fn only_reads(method: &str) -> bool {
        Self::METHODS[..READ_METHODS].contains(&method)
    }
}

pub(super) fn parse(fields: &Fields<'_, '_>, server: &mut Server) -> Result<Launch, Error> {
    server.written = Vec::from_iter(fields.literal("spec")?.as_deref().map(shown::mask_url));
    let url = |key: &str, url: String| match check_url(&url) {
        Ok(()) => Ok(url),
        Err(_) => Err(fields.fault(key, "must be an http:// or https:// URL")),
    };
    let spec = fields.required("spec")?;
    let (spec, stamp) = if spec.contains("://") {
        (url("spec", spec)?, None)
    } else {
        let path = fields.path(&spec);
        (path.to_string_lossy().into_owned(), fields.watch(&path))
    };
    let base_url = fields.text("baseUrl")?.map(|it| url("baseUrl", it));
    let include = fields.get("include").map(|_| fields.texts("include"));
    let api = Api {
        spec,
        stamp,
        base_url: base_url.transpose()?,
        methods: methods(fields)?,
        include: include.transpose()?,
        exclude: fields.texts("exclude")?,
        headers: fields.pairs("headers")?,
        credentials: credentials(fields)?,
    };
    let has_credentials = !(api.headers.is_empty() && api.credentials.is_empty());
    if has_credentials && api.base_url.is_none() && api.stamp.is_some() {
        // The spec then says where the credentials go.
        let text = std::fs::read(&api.spec).unwrap_or_default();
        server.definition["specDigest"] = crate::trust::digest(&text).into();
    }
    Ok(Launch::Api(api.into()))
}

fn methods(fields: &Fields<'_, '_>) -> Result<Vec<&'static str>, Error> {
    let mut methods = Vec::new();
    for written in fields.texts("methods")? {
        let is_all = matches!(&*written, "*" | "all");
        let is_meant = |it: &&str| is_all || it.eq_ignore_ascii_case(&written);
        if !Api::METHODS.iter().any(is_meant) {
            let cause = format!("has `{written}`, which is neither an HTTP method nor *");
            return Err(fields.fault("methods", cause));
        }
        if !METHODS_KEY.is_choice_dropped(KEYS.owner, &written.to_ascii_lowercase()) {
            methods.extend(Api::METHODS.into_iter().filter(is_meant));
        }
    }
    if fields.get("methods").is_none() {
        methods.extend(&Api::METHODS[..READ_METHODS]);
    }
    Ok(methods)
}

/// `auth` is a server's, or has one of those for each security scheme.
fn credentials(fields: &Fields<'_, '_>) -> Result<Vec<(Option<String>, Auth)>, Error> {
    let Some(object) = fields.get("auth") else {
        return Ok(Vec::new());
    };
    let members = fields.document.members(object, "`auth`")?;
    let is_by_scheme = (members.iter()).all(|it| matches!(it.value, Value::Object(_)));
    let written = match is_by_scheme {
        true => Vec::from_iter(members.iter().map(|it| (Some(it.name.as_str()), &it.value))),
        false => vec![(None, object)],
    };
    let mut credentials = Vec::new();
    for (scheme, object) in written {
        let auth = auth::of_api(fields.document, object).map_err(Error::Invalid)?;
        credentials.extend(auth.map(|auth| (scheme.map(str::to_owned), auth)));
    }
    Ok(credentials)
}
