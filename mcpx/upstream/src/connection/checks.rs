//! What is checked of a server's tools and results.

use mcpx_wire::{Object, schema};

use super::Connection;
use crate::{Error, Item};

impl Connection {
    /// A fault is only reported: the tool is offered as its server wrote it.
    pub(crate) fn check_schemas(&self, tool: &Item) {
        for key in ["inputSchema", "outputSchema"] {
            if let Some(Err(fault)) = tool.definition.get(key).map(|it| schema::check(&it)) {
                self.warn(&format!("in the {key} of `{}`, {fault}", tool.key));
            }
        }
    }
}

/// To take a result of an unknown type for a finished one would report work that was not done.
pub(super) fn of_known_type(result: Object) -> Result<Object, Error> {
    let Some(kind) = result.raw("resultType") else {
        return Ok(result);
    };
    let cause = match result.text("resultType").as_deref() {
        Some("task") if result.text("taskId").is_none() => "is a task with no id".to_owned(),
        Some("input_required" | "task") => return Ok(result),
        name => format!("is of the unknown type `{}`", name.unwrap_or(kind.get())),
    };
    Err(Error::Malformed(format!("its result {cause}")))
}
