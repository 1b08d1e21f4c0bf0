//! What a server asks of its client: elicitation, sampling or roots.

use serde_json::json;
use url::Url;

use crate::error::RpcError;
use crate::json::Object;
use crate::meta;
use crate::method::{self, Method};
use crate::revision::Revision;
use crate::{Rule, rule};

/// A client is asked only what it has declared that it takes.
pub const ONLY_IF_DECLARED: Rule = rule!("questions.only-if-declared");
/// A `requestState` that can be neither mcpx's nor a server's starts nothing.
pub const KNOWN_STATE: Rule = rule!("questions.known-state");

#[derive(Clone, Debug)]
pub struct Question {
    pub method: &'static Method,
    pub params: Object,
}

impl Question {
    /// A question, or `None` if `name` is not the method of one.
    pub fn new(name: &str, params: Object) -> Option<Self> {
        let methods = [&method::ELICIT, &method::SAMPLE, &method::ROOTS_LIST];
        let method = methods.into_iter().find(|method| method.name == name)?;
        // No progress goes back to a server, and the tokens of two servers could be equal.
        let params = meta::without(params, &[meta::PROGRESS_TOKEN]);
        Some(Self { method, params })
    }

    /// Reads one value of `inputRequests`.
    pub fn from_input_request(request: &Object) -> Option<Self> {
        let params = request.get("params").unwrap_or_default();
        Self::new(&request.text("method")?, params)
    }

    pub fn to_input_request(&self) -> Object {
        let request = Object::new().with("method", self.method.name);
        request.with("params", &self.params)
    }

    pub fn is_url_elicitation(&self) -> bool {
        *self.method == method::ELICIT && self.params.text("mode").as_deref() == Some("url")
    }

    /// The capability that a client needs for it, and the feature of that.
    fn needs(&self) -> (&'static str, Option<&'static str>) {
        match *self.method {
            method::ELICIT if self.is_url_elicitation() => ("elicitation", Some("url")),
            method::ELICIT => ("elicitation", Some("form")),
            method::SAMPLE => ("sampling", self.uses_tools().then_some("tools")),
            _ => ("roots", None),
        }
    }

    /// Whether a client of this revision, with these capabilities, can be asked.
    pub fn is_declared(&self, revision: Revision, capabilities: &Object) -> bool {
        let (capability, feature) = self.needs();
        let has_feature = |declared: Object| match feature {
            None => true,
            // An empty `elicitation` means forms, which were once the only mode.
            Some("form") => declared.raw("form").is_some() || declared.raw("url").is_none(),
            Some(newer) => revision >= Revision::V2025_11_25 && declared.raw(newer).is_some(),
        };
        self.method.is_in(revision) && capabilities.get(capability).is_some_and(has_feature)
    }

    /// Fails with -32021 unless the question `is_declared`.
    pub fn require(&self, revision: Revision, capabilities: &Object) -> Result<(), RpcError> {
        if !ONLY_IF_DECLARED.refuses(!self.is_declared(revision, capabilities)) {
            return Ok(());
        }
        let (capability, feature) = self.needs();
        Err(RpcError::missing_capability(&match feature {
            Some(feature) if feature != "form" => json!({ capability: { feature: {} } }),
            _ => json!({ capability: {} }),
        }))
    }

    pub fn uses_tools(&self) -> bool {
        let has = |key| matches!(self.params.raw(key), Some(json) if json.get() != "null");
        *self.method == method::SAMPLE && (has("tools") || has("toolChoice"))
    }
}

/// Refuses a `requestState` for a receiver that gives none out. It would ignore one, and do its
/// work a second time.
pub fn require_no_state(params: &Object) -> Result<(), RpcError> {
    if KNOWN_STATE.refuses(params.text("requestState").is_some_and(|it| !it.is_empty())) {
        let cause = "`requestState` is neither mcpx's nor this server's; make the request afresh";
        return Err(RpcError::new(RpcError::INVALID_PARAMS, cause));
    }
    Ok(())
}

/// The host that a browser would look up: in ASCII, so that no look-alike passes for a known name.
pub fn elicitation_host(elicitation: &Object) -> Option<String> {
    let url = Url::parse(&elicitation.text("url")?).ok()?;
    url.host_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Revision::*;

    #[test]
    fn a_question_needs_its_capability_its_feature_and_a_revision_that_has_both() {
        let object = |text: &str| serde_json::from_str::<Object>(text).unwrap();
        let (url, tools) = (r#"{"mode":"url"}"#, r#"{"tools":[]}"#);
        for (name, params, revision, declared, is_allowed) in [
            (
                "elicitation/create",
                "{}",
                V2025_06_18,
                r#"{"elicitation":{}}"#,
                true,
            ),
            (
                "elicitation/create",
                "{}",
                V2025_03_26,
                r#"{"elicitation":{}}"#,
                false,
            ),
            (
                "elicitation/create",
                "{}",
                V2026_07_28,
                r#"{"elicitation":{"url":{}}}"#,
                false,
            ),
            (
                "elicitation/create",
                url,
                V2025_11_25,
                r#"{"elicitation":{}}"#,
                false,
            ),
            (
                "elicitation/create",
                url,
                V2025_11_25,
                r#"{"elicitation":{"url":{}}}"#,
                true,
            ),
            (
                "sampling/createMessage",
                tools,
                V2025_11_25,
                r#"{"sampling":{}}"#,
                false,
            ),
            (
                "sampling/createMessage",
                "{}",
                V2024_11_05,
                r#"{"sampling":{}}"#,
                true,
            ),
            ("roots/list", "{}", V2026_07_28, r#"{"sampling":{}}"#, false),
        ] {
            let question = Question::new(name, object(params)).unwrap();
            let verdict = question.require(revision, &object(declared));
            assert_eq!(
                verdict.is_ok(),
                is_allowed,
                "{name} {params} {revision:?} {declared}"
            );
        }
    }
}
