//! Keeps credentials out of the elicitations that an MCP caller, and so its model, gets to see.
//!
//! Only names that can mean nothing else count, since a wrong guess fails a sound call.

use super::{Question, url_of};
use crate::{Object, RpcError, Rule, method};

pub const NO_SECRETS: Rule = Rule("questions.no-secrets");

/// How the name of a credential ends, in lower case and without separators.
const CREDENTIALS: [&str; 5] = [
    "accesstoken",
    "clientsecret",
    "passphrase",
    "password",
    "refreshtoken",
];
/// In a URL, `api_key` is often an application's public id.
const ONLY_IN_FORMS: [&str; 4] = ["apikey", "cardnumber", "cvc", "cvv"];

impl Question {
    /// Fails with -32602 if this is a form that asks for a credential, or a URL that holds one.
    pub fn require_no_secrets(&self) -> Result<(), RpcError> {
        let fault = match *self.method {
            method::ELICIT if self.is_url_elicitation() => fault_of_url(&self.params),
            method::ELICIT => fault_of_form(&self.params),
            _ => None,
        };
        match fault {
            Some(cause) if NO_SECRETS.refuses(true) => {
                Err(RpcError::new(RpcError::INVALID_PARAMS, cause))
            }
            _ => Ok(()),
        }
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let name = name.to_lowercase().replace(['_', '-', ' '], "");
    endings.iter().any(|ending| name.ends_with(ending))
}

fn fault_of_form(params: &Object) -> Option<String> {
    let fields: Object = params.get::<Object>("requestedSchema")?.get("properties")?;
    let name = fields.keys().find(|name| {
        let field: Object = fields.get(name).unwrap_or_default();
        // A choice, such as `rememberPassword`, gives nothing away.
        let is_choice = field.get("type") == Some("boolean")
            || ["enum", "oneOf", "items"]
                .iter()
                .any(|key| field.raw(key).is_some());
        let is_named = ends_in(name, &CREDENTIALS) || ends_in(name, &ONLY_IN_FORMS);
        field.get("format") == Some("password") || (is_named && !is_choice)
    })?;
    Some(format!(
        "a form must not ask an MCP client for the secret `{name}`; use URL mode, or `mcpx call`"
    ))
}

fn fault_of_url(params: &Object) -> Option<String> {
    let url = url_of(params)?;
    let fragment = url::form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes());
    let mut pairs = url.query_pairs().chain(fragment);
    let (name, _) = match url.password() {
        Some(password) => ("password".into(), password.into()),
        None => pairs.find(|(name, value)| !value.is_empty() && ends_in(name, &CREDENTIALS))?,
    };
    Some(format!(
        "a URL for an MCP client must not hold the secret `{name}`"
    ))
}
