//! Reads the `mcpx` block of a server, an adapter or an API.

use jsonc_parser::ast::ObjectProp;
use serde_json::Value as Json;
use wildmatch::WildMatch;

use crate::choices::{PoolScope, Sharing};
use crate::document::Document;
use crate::fault::{Fault, Result};
use crate::keys::{Key, Keys, Shape};
use crate::kind::{Kind, ValueError};
use crate::server::{Server, namespace_for};
use crate::setting_type::SettingType;
use crate::timeout::Timeout;
use crate::variables;

/// The keys of the `mcpx` block, which adapters and APIs have too. Every `sharing` and `scope` is a
/// choice, since without one a setting decides.
#[rustfmt::skip]
pub(crate) const OPTIONS: Keys = Keys {
    owner: "Server.mcpx",
    rows: &[
        Key::optional("namespace", Shape::Identifier, "Its name in commands and scripts"),
        Key::optional("description", Shape::Text, "What it is for"),
        Key::optional("sharing", Shape::Choice, "Whether an instance takes several calls at once").one_of(Sharing::NAMES),
        Key::optional("scope", Shape::Choice, "Which callers share an instance").one_of(PoolScope::NAMES),
        Key::optional("max", Shape::Like(Kind::Count), "The most instances that run at once"),
        Key::optional("min", Shape::Like(Kind::Amount), "How many instances stay running"),
        Key::optional("callTimeout", Shape::Like(Kind::Duration), "In place of pool.callTimeout"),
        Key::optional("startTimeout", Shape::Like(Kind::Duration), "In place of pool.startTimeout"),
        Key::optional("idleTimeout", Shape::Like(Kind::Duration), "In place of pool.idleTimeout"),
        Key::optional("tools", Shape::Texts, "Globs of the only tools to offer"),
        Key::optional("excludeTools", Shape::Texts, "Globs of tools to hide"),
        Key::optional("readOnlyTools", Shape::Texts, "Globs of tools to mark read-only, or with ! to unmark"),
        Key::optional("destructiveTools", Shape::Texts, "Globs of tools that ask first, or with ! that do not"),
        Key::optional("passEnv", Shape::Texts, "Globs of the caller's variables that the program gets"),
        Key::optional("roots", Shape::Like(Kind::Switch), "Whether it may ask for its callers' roots"),
        Key::optional("profiles", Shape::Texts, "The profiles that it belongs to"),
        Key::optional("default", Shape::Like(Kind::Switch), "Whether it is offered with no profile"),
    ],
};

/// Reads one member of the block. An error fails the file, and `Some` fault only this server.
pub(crate) fn read(
    server: &mut Server,
    document: &Document<'_>,
    option: &ObjectProp<'_>,
) -> Result<Option<Fault>> {
    let name = option.name.as_str();
    let what = format!("`mcpx.{name}` of `{}`", server.name);
    let Some(key) = OPTIONS.find(name) else {
        return Err(document.error(option, Fault::UnknownOption { what }));
    };
    let mut texts = Vec::new();
    for (item, written) in document.scalars(&option.value, key.shape, &what)? {
        let text = match variables::expand(&written) {
            Ok(text) => text,
            Err(cause) => return Ok(Some(Fault::within(format!("`mcpx.{name}`"), cause))),
        };
        if name == "profiles" && (text.is_empty() || text.contains([',', ' '])) {
            let cause = ValueError::malformed(&text, "a name with no comma or space");
            return Err(document.error(item, Fault::within(what, cause)));
        }
        texts.push(text);
    }
    let invalid = |cause| document.error(&option.value, Fault::within(what, cause));
    set(server, key, texts).map(|()| None).map_err(invalid)
}

/// Checks a key's expanded values against its shape, and gives them to the server.
fn set(server: &mut Server, key: &Key, texts: Vec<String>) -> Result<()> {
    let text = texts.concat();
    let value = match key.shape {
        Shape::Like(kind) => kind.parse(&text)?,
        Shape::Choice => Kind::Choice(key.choices).parse(&text)?,
        Shape::Identifier if text != namespace_for(&text) => {
            let expected = "a namespace: use letters, digits and _, and no digit first";
            return Err(ValueError::malformed(&text, expected).into());
        }
        _ => Json::Null,
    };
    let globs = || texts.iter().map(|text| WildMatch::new(text)).collect();
    match key.name {
        "namespace" => server.namespace = text,
        "description" => server.description = Some(text),
        "sharing" => server.pooling.sharing = Sharing::convert(&value),
        "scope" => server.pooling.scope = PoolScope::convert(&value),
        "max" => server.pooling.max = u32::convert(&value),
        "min" => server.pooling.min = u32::convert(&value),
        "callTimeout" => server.call_timeout = Timeout::convert(&value),
        "startTimeout" => server.start_timeout = Timeout::convert(&value),
        "idleTimeout" => server.idle_timeout = Timeout::convert(&value),
        "tools" => server.tools.included = Some(globs()),
        "excludeTools" => server.tools.excluded = globs(),
        "readOnlyTools" => server.tools.read_only = texts,
        "destructiveTools" => server.tools.destructive = texts,
        "passEnv" => server.passed_variables = texts,
        "roots" => server.has_roots = value == true,
        "profiles" => server.profiles = texts,
        "default" => server.is_default = value == true,
        _ => unreachable!("every key of the block is read"),
    }
    let bounds = server.pooling.min.zip(server.pooling.max);
    let crossed = bounds.filter(|(min, max)| min > max);
    let problem = crossed.map(|(min, max)| format!("is {min}, above `max`, {max}"));
    problem.map_or(Ok(()), |problem| Err(Fault::rejected("`min`", problem)))
}
