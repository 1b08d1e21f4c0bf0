//! Holds both sides of a connection to what they have declared.

use mcpx_wire::{Method, Object, Revision, RpcError, meta, method, schema};

use super::Connection;
use crate::{Caller, Error, Item, capabilities};

impl Connection {
    /// Since 2025-06-18 a client may use only what a server has declared. The error is the one
    /// that such a server would give.
    pub(super) fn require_offered(&self, method: &Method) -> Result<(), Error> {
        let offered = self.offered.get();
        let Some(offered) = offered.filter(|_| self.revision() >= Revision::V2025_06_18) else {
            return Ok(());
        };
        let (name, feature) = match *method {
            method::COMPLETE => ("completions", None),
            method::RESOURCES_READ => ("resources", None),
            method::SUBSCRIBE | method::UNSUBSCRIBE => ("resources", Some("subscribe")),
            method::TASKS_CANCEL if offered.raw("tasks").is_some() => ("tasks", Some("cancel")),
            // Each of the others is sent only for what a server has listed or declared.
            _ => return Ok(()),
        };
        let has_feature = |declared: Object| {
            let is_on = |key| declared.raw(key).is_some_and(|it| it.get() != "false");
            feature.is_none_or(is_on)
        };
        if offered.raw(name).is_some() && has_feature(offered.get(name).unwrap_or_default()) {
            return Ok(());
        }
        let cause = format!("it declares no capability for `{}`", method.name);
        let error = RpcError::new(RpcError::METHOD_NOT_FOUND, cause);
        Err(Error::Rejected(error))
    }

    /// The tool can still be called, since only its server judges arguments.
    pub(crate) fn check_schemas(&self, tool: &Item) {
        for key in ["inputSchema", "outputSchema"] {
            if let Some((_, Some(fault))) = tool.definition.get(key).map(schema::mend) {
                self.warn(&format!("in the {key} of `{}`, {fault}", tool.key));
            }
        }
    }
}

/// To take a result of an unknown type for a finished one would report work that was not done.
pub(super) fn of_known_type(result: Object, caller: Option<&Caller>) -> Result<Object, Error> {
    let Some(kind) = result.raw("resultType") else {
        return Ok(result);
    };
    let takes_tasks =
        || meta::extension(&capabilities::per_request(caller), meta::TASKS_EXTENSION).is_some();
    let cause = match result.text("resultType").as_deref() {
        Some("input_required") => return Ok(result),
        Some("task") if !takes_tasks() => "is a task, though its caller takes none".to_owned(),
        Some("task") if result.text("taskId").is_none() => "is a task with no id".to_owned(),
        Some("task") => return Ok(result),
        name => format!("is of the unknown type `{}`", name.unwrap_or(kind.get())),
    };
    Err(Error::Malformed(format!("its result {cause}")))
}
