//! Types for the problems that are found in a script without running it.

use std::fmt::Write;

pub const MAX_DIAGNOSED_BYTES: usize = 1 << 20;

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct DiagnoseRequest {
        /// The TypeScript source of a snippet, a module or a recipe.
        pub source: String,
        /// The only namespaces that the script will be offered.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub ns: Option<Vec<String>>,
    }

    pub struct Diagnosis {
        /// Whether there is no error and no warning.
        pub ok: bool,
        /// The problems, in source order.
        pub diagnostics: Vec<Diagnostic>,
        /// The tools that the script calls, as `ns.tool`.
        pub calls: Vec<String>,
    }

    pub struct Diagnostic {
        pub severity: Severity,
        pub kind: DiagnosticKind,
        /// The line number, from 1.
        pub line: usize,
        /// The column in characters, from 1.
        pub column: usize,
        /// The tool that the faulty call names, as `ns.tool`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tool: Option<String>,
        pub message: String,
        /// A corrected version of the call.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub fix: Option<String>,
        /// When and how the tool changed, if that change caused the problem.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub changed: Option<String>,
    }

    #[derive(Copy, PartialEq, Eq, derive_more::Display)]
    #[display(rename_all = "lowercase")]
    pub enum Severity {
        /// The code is certain to fail.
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
        let is_error = |diagnostic: &&Diagnostic| diagnostic.severity == Severity::Error;
        self.diagnostics.iter().filter(is_error).count()
    }

    /// Formats the diagnostics as text, with `script` as the file name.
    pub fn text(&self, script: &str) -> String {
        let mut text = String::new();
        for (index, found) in self.diagnostics.iter().enumerate() {
            let severity = found.severity;
            let tool = found.tool.as_ref().map(|tool| format!("{tool}: "));
            let (tool, message) = (tool.unwrap_or_default(), &found.message);
            let (line, column) = (found.line, found.column);
            let _ = writeln!(
                text,
                "{script}:{line}:{column}: {severity}: {tool}{message}"
            );
            if let Some(changed) = &found.changed {
                let _ = writeln!(text, "  note: {changed}");
            }
            let next = self.diagnostics.get(index + 1);
            let is_last = next.is_none_or(|next| (next.line, next.column) != (line, column));
            if let Some(fix) = found.fix.as_ref().filter(|_| is_last) {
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

    /// Returns the warnings to print before a run, or the errors that prevent it.
    pub fn preflight(mut self, script: &str) -> Result<String, PreflightError> {
        // The runtime has the last word on its syntax, and a call on whether its server is up.
        let is_deferred = |kind| matches!(kind, DiagnosticKind::Syntax | DiagnosticKind::Unchecked);
        self.diagnostics.retain(|found| !is_deferred(found.kind));
        let text = self.text(script).trim_end().to_owned();
        match self.errors() {
            0 => Ok(text),
            _ => Err(PreflightError { diagnostics: text }),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the script did not run, since a call in it is certain to fail\n{diagnostics}")]
pub struct PreflightError {
    diagnostics: String,
}
