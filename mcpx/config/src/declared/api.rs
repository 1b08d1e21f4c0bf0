//! An HTTP API whose OpenAPI document declares its tools.

use jsonc_parser::ast::Value;
use wildmatch::WildMatch;

use super::Fields;
use crate::entry::check_url;
use crate::{Auth, Error, Launch, Server, auth, shown};

pub(super) const KEYS: &[&str] = &[
    "spec", "baseUrl", "methods", "include", "exclude", "headers", "auth", "envFile",
];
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
        methods.extend(Api::METHODS.into_iter().filter(is_meant));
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
    if !members
        .iter()
        .all(|it| matches!(it.value, Value::Object(_)))
    {
        return Ok(vec![(None, credential(fields, object)?)]);
    }
    let named = members.iter().map(|member| {
        let scheme = member.name.as_str().to_owned();
        Ok((Some(scheme), credential(fields, &member.value)?))
    });
    named.collect()
}

fn credential<'a>(api: &Fields<'_, 'a>, object: &Value<'a>) -> Result<Auth, Error> {
    let fields = Fields::of(api.document, object, "`auth`")?;
    if fields.text("type")?.as_deref() == Some("oauth") && fields.get("token").is_some() {
        fields.allow(&["type", "token"])?;
        let token = fields.required("token")?.trim().to_owned();
        return Ok(Auth::Bearer { token });
    }
    match auth::parse(api.document, object).map_err(Error::Invalid)? {
        Auth::OAuth(oauth) if oauth.client_secret.is_none() => {
            let cause =
                "is oauth, which for an API needs `token`, or `clientId` and `clientSecret`";
            Err(fields.fault("type", cause))
        }
        auth => Ok(auth),
    }
}
