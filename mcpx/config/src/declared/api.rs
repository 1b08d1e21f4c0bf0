//! Reads an API: an HTTP service whose OpenAPI document declares its tools.

use jsonc_parser::ast::{ObjectProp, Value};

use super::{BLOCK, DESCRIPTION, DISABLED, NAME, path_from};
use crate::fault::Result;
use crate::fields::Fields;
use crate::keys::{Key, Keys, Shape};
use crate::launch::{Api, Auth, Launch, check_url};
use crate::server::Server;
use crate::{auth, digest, mask};

#[rustfmt::skip]
pub(super) const KEYS: Keys = Keys {
    owner: "Api",
    rows: &[
        NAME,
        DESCRIPTION,
        DISABLED,
        BLOCK,
        Key::required("spec", Shape::Text, "The file or URL of its OpenAPI document"),
        Key::optional("baseUrl", Shape::Text, "In place of the spec's first server"),
        METHODS_KEY,
        Key::optional("include", Shape::Texts, "Globs of the only operations to offer"),
        Key::optional("exclude", Shape::Texts, "Globs of operations to leave out"),
        Key::optional("headers", Shape::Pairs, "Sent with each request"),
        Key::optional("auth", Shape::Custom, "Its credential, or one for each security scheme"),
        Key::optional("envFile", Shape::OneOrMore, "Files of values for its variables"),
    ],
};
const ABOUT_METHODS: &str = "The HTTP methods whose operations are tools";
const METHODS_KEY: Key = Key::optional("methods", Shape::Texts, ABOUT_METHODS).one_of(&[
    "get", "head", "options", "query", "post", "put", "patch", "delete", "trace", "all", "*",
]);

pub(super) fn parse(fields: &Fields<'_>, server: &mut Server) -> Result<Launch> {
    server.written = Vec::from_iter(fields.literal("spec")?.as_deref().map(mask::mask_url));
    let url = |key: &str, url: String| match check_url(&url) {
        Ok(()) => Ok(url),
        Err(_) => Err(fields.rejected(key, "must be an http:// or https:// URL")),
    };
    let spec = fields.required("spec")?;
    let (spec, stamp) = if spec.contains("://") {
        (url("spec", spec)?, None)
    } else {
        let path = path_from(fields, &spec);
        let stamp = fields.document.lookup.watch(&path);
        (path.to_string_lossy().into_owned(), stamp)
    };
    let base_url = fields.text("baseUrl")?.map(|text| url("baseUrl", text));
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
        server.definition["specDigest"] = digest::sha256(&text).into();
    }
    Ok(Launch::Api(api.into()))
}

fn methods(fields: &Fields<'_>) -> Result<Vec<&'static str>> {
    if fields.get("methods").is_none() {
        return Ok(Api::READ_METHODS.to_vec());
    }
    let mut methods = Vec::new();
    for written in fields.texts("methods")? {
        let is_all = matches!(&*written, "*" | "all");
        let is_meant = |method: &&str| is_all || method.eq_ignore_ascii_case(&written);
        if !Api::METHODS.iter().any(is_meant) {
            let problem = format!("has `{written}`, which is neither an HTTP method nor *");
            return Err(fields.rejected("methods", problem));
        }
        if !METHODS_KEY.is_choice_dropped(KEYS.owner, &written.to_ascii_lowercase()) {
            methods.extend(Api::METHODS.into_iter().filter(is_meant));
        }
    }
    Ok(methods)
}

/// Reads `auth`, which is one credential, or holds one for each security scheme.
fn credentials<'a>(fields: &Fields<'a>) -> Result<Vec<(Option<String>, Auth)>> {
    let Some(object) = fields.get("auth") else {
        return Ok(Vec::new());
    };
    let members = fields.document.members(object, "`auth`")?;
    let is_object = |member: &ObjectProp<'_>| matches!(member.value, Value::Object(_));
    let named = |member: &'a ObjectProp<'a>| (Some(member.name.as_str()), &member.value);
    let written = match members.iter().all(is_object) {
        true => members.iter().map(named).collect(),
        false => vec![(None, object)],
    };
    let mut credentials = Vec::new();
    for (scheme, object) in written {
        let auth = auth::parse(fields.document, object, auth::OF_API)?;
        credentials.extend(auth.map(|auth| (scheme.map(str::to_owned), auth)));
    }
    Ok(credentials)
}
