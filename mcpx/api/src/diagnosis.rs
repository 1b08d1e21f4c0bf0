//! What is wrong with a script, found without running it.

use std::fmt::Write;

pub const MAX_DIAGNOSED_BYTES: usize = 1 << 20;

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct DiagnoseRequest {
        /// TypeScript: a snippet, a module or a recipe.
        pub source: String,
        /// The only namespaces that its run will be offered.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub ns: Option<Vec<String>>,
    }

    pub struct Diagnosis {
        /// Whether nothing was found, not even a warning.
        pub ok: bool,
        /// In the order of the source.
        pub diagnostics: Vec<Diagnostic>,
        /// The tools that the script calls, as `ns.tool`.
        pub calls: Vec<String>,
    }

    pub struct Diagnostic {
        pub severity: Severity,
        pub kind: DiagnosticKind,
        /// From 1.
        pub line: usize,
        /// From 1, in characters.
        pub column: usize,
        /// The call that it is about, as `ns.tool`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tool: Option<String>,
        pub message: String,
        /// The call, corrected.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub fix: Option<String>,
        /// When and how the tool changed, if this was no fault before.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub changed: Option<String>,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum Severity {
        /// It is certain to fail.
        #[default]
        Error,
        Warning,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum DiagnosticKind {
        #[default]
        Syntax,
        UnknownNamespace,
        UnknownTool,
        UnknownArgument,
        MissingArgument,
        WrongType,
        WrongValue,
        /// The server did not list its tools.
        Unchecked,
    }
}

impl Diagnosis {
    pub fn errors(&self) -> usize {
        let diagnostics = self.diagnostics.iter();
        diagnostics
            .filter(|it| it.severity == Severity::Error)
            .count()
    }

    /// `script` is what to call the source.
    pub fn text(&self, script: &str) -> String {
        let mut text = String::new();
        for (index, it) in self.diagnostics.iter().enumerate() {
            let severity = match it.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
            };
            let tool = it.tool.as_ref().map(|tool| format!("{tool}: "));
            let (tool, message) = (tool.unwrap_or_default(), &it.message);
            let _ = writeln!(
                text,
                "{script}:{}:{}: {severity}: {tool}{message}",
                it.line, it.column
            );
            if let Some(changed) = &it.changed {
                let _ = writeln!(text, "  note: {changed}");
            }
            let next = self.diagnostics.get(index + 1);
            let is_last = next.is_none_or(|next| (next.line, next.column) != (it.line, it.column));
            if let Some(fix) = it.fix.as_ref().filter(|_| is_last) {
                let _ = writeln!(text, "  try: {fix}");
            }
        }
        text
    }

    /// Whether the preflight has anything to look at.
    pub fn is_worthwhile(source: &str, ns: Option<&[String]>) -> bool {
        source.len() <= MAX_DIAGNOSED_BYTES
            && (ns.is_some() || source.contains("tools") || source.contains("call"))
    }

    /// The warnings to print before a run, or why there is to be no run.
    pub fn preflight(mut self, script: &str) -> Result<String, PreflightError> {
        // The runtime has the last word on its syntax, and a call on whether its server is up.
        let is_deferred = |kind| matches!(kind, DiagnosticKind::Syntax | DiagnosticKind::Unchecked);
        self.diagnostics.retain(|it| !is_deferred(it.kind));
        let text = self.text(script).trim_end().to_owned();
        match self.errors() {
            0 => Ok(text),
            _ => Err(PreflightError { diagnostics: text }),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the script did not run, since a call in it is certain to fail \
     (diagnose.preflight=false runs it anyway)\n{diagnostics}"
)]
pub struct PreflightError {
    diagnostics: String,
}
