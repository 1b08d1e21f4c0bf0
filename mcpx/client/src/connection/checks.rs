//! What is checked of a server's revision, capabilities, tools and results.

use mcpx_wire::{
    Json, Method, Object, Revision, RpcError, Rule, meta, method, rule, schema, to_json,
};

use super::Connection;
use crate::caller::Caller;
use crate::capabilities;
use crate::error::Error;
use crate::list::Item;

/// A server of 2025-06-18 or 2025-11-25 is sent no request whose capability it has not declared.
pub(crate) const DECLARED_ONLY: Rule = rule!("upstream.declared-only");
/// A server's result is of a type that MCP has, and that its request allowed.
pub(crate) const KNOWN_RESULT_TYPE: Rule = rule!("upstream.known-result-type");
/// A handshake fails if the server picks a revision that mcpx does not speak.
pub(crate) const KNOWN_REVISION: Rule = rule!("upstream.known-revision");
/// Only a call, a prompt and a read may end in `input_required`.
pub(crate) const NO_STRAY_ROUND: Rule = rule!("questions.no-stray-round");

impl Connection {
    /// Refuses a method whose capability the server has not declared, as the server would.
    pub(super) fn require_offered(&self, method: &Method) -> Result<(), Error> {
        let path: &[&str] = match *method {
            method::COMPLETE => &["completions"],
            method::RESOURCES_READ => &["resources"],
            method::SUBSCRIBE | method::UNSUBSCRIBE => &["resources", "subscribe"],
            method::TASKS_GET | method::TASKS_RESULT => &["tasks"],
            method::TASKS_CANCEL => &["tasks", "cancel"],
            // Whoever sends one of the others has looked at the capabilities, or at a list.
            _ => return Ok(()),
        };
        let is_bound = (Revision::V2025_06_18..Revision::MODERN).contains(&self.revision());
        let Some(offered) = self.offered.get().filter(|_| is_bound) else {
            return Ok(());
        };
        let member = |parent: Json, key: &&str| Object::open(&parent)?.take(key);
        let declared = path.iter().try_fold(to_json(offered), member);
        let is_missing = declared.is_none_or(|value| matches!(value.get(), "false" | "null"));
        if DECLARED_ONLY.refuses(is_missing) {
            let (name, capability) = (method.name, path.join("."));
            let cause = format!("`{name}` needs the capability `{capability}`, which it lacks");
            let refusal = RpcError::new(RpcError::METHOD_NOT_FOUND, cause);
            return Err(Error::Rejected(refusal));
        }
        Ok(())
    }

    /// Warns of faults in a tool's schemas. They are only reported: the tool is offered as its
    /// server wrote it.
    pub(crate) fn check_schemas(&self, tool: &Item) {
        for key in ["inputSchema", "outputSchema"] {
            if let Some(declared) = tool.definition.get(key)
                && let Err(fault) = schema::check(&declared)
            {
                self.warn(&format!("in the {key} of `{}`, {fault}", tool.key));
            }
        }
    }
}

/// The revision that a server has picked in its answer to `initialize`.
pub(super) fn picked_revision(answer: &Object) -> Result<Revision, Error> {
    let named = answer.text("protocolVersion").unwrap_or_default();
    let revision = Revision::parse_legacy(&named);
    if KNOWN_REVISION.refuses(revision.is_none()) {
        let cause = format!("it speaks the unknown MCP revision `{named}`");
        return Err(Error::Malformed(cause));
    }
    Ok(revision.unwrap_or(Revision::PREFERRED))
}

/// Refuses a result of an unknown type. To take it for a finished one would report work that was
/// not done.
pub(super) fn require_known_type(
    method: &Method,
    caller: Option<&Caller>,
    result: &Object,
) -> Result<(), Error> {
    let Some(kind) = result.raw("resultType") else {
        return Ok(());
    };
    let takes_tasks =
        || meta::extension(&capabilities::per_request(caller), meta::TASKS_EXTENSION).is_some();
    let cause = match result.text("resultType").as_deref() {
        Some("task") if result.text("taskId").is_none() => "is a task with no id".to_owned(),
        Some("task") if *method != method::TOOLS_CALL => {
            format!("is a task, which `{}` cannot become", method.name)
        }
        Some("task") if !takes_tasks() => "is a task, though the request took none".to_owned(),
        Some("input_required" | "task") => return Ok(()),
        name => format!("is of the unknown type `{}`", name.unwrap_or(kind.get())),
    };
    if KNOWN_RESULT_TYPE.is_enforced() {
        return Err(Error::Malformed(format!("its result {cause}")));
    }
    Ok(())
}

pub(super) fn require_no_stray_round(method: &Method, result: &Object) -> Result<(), Error> {
    match *method {
        method::TOOLS_CALL | method::PROMPTS_GET | method::RESOURCES_READ => Ok(()),
        _ if NO_STRAY_ROUND.refuses(result.get("resultType") == Some("input_required")) => {
            let cause = format!("it wants input for {}, which takes none", method.name);
            Err(Error::Malformed(cause))
        }
        _ => Ok(()),
    }
}
