//! `diagnose`, the same check before a run, and finding a script by a word of the command line.

use std::env;
use std::path::Path;

use mcpx_api::{DiagnoseRequest, Diagnosis, MAX_DIAGNOSED_BYTES, ops};
use mcpx_config::scripts::{self, Scripts};

use super::App;
use crate::error::{Error, Result};
use crate::{input, output};

/// A script's text, and what to call it in a message.
pub(super) struct ScriptText {
    pub(super) label: String,
    pub(super) source: String,
}

impl App {
    pub(super) fn script_directories(&self) -> Scripts {
        let (context, here) = (&self.context, env::current_dir().ok());
        Scripts::new(&context.settings, &context.sources, here.as_deref())
    }

    /// The script directories, with a warning if any is skipped as untrusted.
    pub(super) fn trusted_scripts(&self) -> Scripts {
        let scripts = self.script_directories();
        if scripts.hides_any() {
            warn_untrusted(&scripts);
        }
        scripts
    }

    /// Reads the script that a word means: stdin, a file, a script's name, or else the code itself.
    pub(super) fn read_script(&self, word: Option<&str>) -> Result<ScriptText> {
        let text = |label: &str, source| ScriptText {
            label: label.to_owned(),
            source,
        };
        let Some(word) = word.filter(|word| *word != "-") else {
            return Ok(text("stdin", input::or_stdin("-", MAX_DIAGNOSED_BYTES)?));
        };
        let is_code = word.contains(['(', '[', '{', ';', '=', '\n'])
            || word.contains(' ') && ![".ts", ".js"].iter().any(|suffix| word.ends_with(suffix));
        let path = match Path::new(word) {
            path if path.exists() && !path.is_dir() => path.to_owned(),
            _ if is_code => return Ok(text("script", word.to_owned())),
            path if word.contains(['/', ' ']) => path.to_owned(),
            _ => self.trusted_scripts().find(word)?,
        };
        let source = scripts::read_file(&path, MAX_DIAGNOSED_BYTES).map_err(Error::failure)?;
        Ok(text(&path.to_string_lossy(), source))
    }

    pub(super) fn diagnose(&self, script: Option<&str>) -> Result {
        let ScriptText { label, source } = self.read_script(script)?;
        if source.trim().is_empty() {
            return Err(Error::usage(format!("{label} is empty")));
        }
        let diagnosis = self.send::<ops::Diagnose>(&DiagnoseRequest { source, ns: None })?;
        let tools = output::count(diagnosis.calls.len(), "tool");
        self.show(&diagnosis, |_| match diagnosis.ok {
            true => format!("{label}: no problems; it calls {tools}"),
            false => output::inert(&diagnosis.text(&label)),
        })?;
        let errors = diagnosis.errors();
        match diagnosis.diagnostics.len() {
            0 => Ok(()),
            all => Err(Error::failure(format!(
                "{} and {}",
                output::count(errors, "error"),
                output::count(all - errors, "warning")
            ))),
        }
    }

    /// Checks a script before it runs, and returns the warnings. `script` is its label.
    pub(super) fn preflight(&self, request: &DiagnoseRequest, script: &str) -> Result<String> {
        if !Diagnosis::is_worthwhile(&request.source, request.ns.as_deref()) {
            return Ok(String::new());
        }
        let diagnosis = self.send::<ops::Diagnose>(request)?;
        diagnosis.preflight(script).map_err(Error::failure)
    }
}

pub(super) fn warn_untrusted(scripts: &Scripts) {
    for review in scripts.reviews() {
        review.warning().iter().for_each(output::warn_once);
    }
}
