//! What a tool's annotations say that it does.

use crate::json::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    ReadOnly,
    /// It may change something. This is also the effect of a tool with no annotations.
    Writes,
    Destructive,
}

impl Effect {
    /// The effect of the tool with this definition. MCP's default for `destructiveHint` is true,
    /// but only a stated one counts, or nearly every tool would be destructive.
    pub fn of(tool: &Object) -> Self {
        let hints: Object = tool.get("annotations").unwrap_or_default();
        match (hints.get("readOnlyHint"), hints.get("destructiveHint")) {
            (Some(true), _) => Self::ReadOnly,
            (_, Some(true)) => Self::Destructive,
            _ => Self::Writes,
        }
    }

    /// Makes a tool's annotations state this effect.
    pub fn annotate(self, tool: &mut Object) {
        let mut hints: Object = tool.get("annotations").unwrap_or_default();
        hints.set("readOnlyHint", &(self == Self::ReadOnly));
        hints.set("destructiveHint", &(self == Self::Destructive));
        tool.set("annotations", &hints);
    }

    /// What follows a tool's name in a listing, with its leading space.
    pub fn mark(self) -> &'static str {
        match self {
            Self::ReadOnly => " [read-only]",
            Self::Writes => "",
            Self::Destructive => " [destructive]",
        }
    }
}
