//! `diagnose`, and the preflight of a local run.

use std::path::Path;
use std::{env, io};

use mcpx_api::{DiagnoseRequest, Diagnosis, MAX_DIAGNOSED_BYTES, ops};
use mcpx_config::scripts::{self, Scripts};

use super::App;
use crate::error::{Error, Result};
use crate::output;

/// A script's text, and what to call it in a message.
pub(super) struct Given {
    pub(super) label: String,
    pub(super) source: String,
}

impl App {
    pub(super) fn script_directories(&self) -> Scripts {
        let (local, here) = (&self.local, env::current_dir().ok());
        Scripts::new(&local.settings(), &local.sources, here.as_deref())
    }

    /// The same, for a command that finds scripts by name.
    pub(super) fn trusted_scripts(&self) -> Scripts {
        let scripts = self.script_directories();
        if scripts.hides_any() {
            warn_of_untrusted(&scripts);
        }
        scripts
    }

    /// What a word means: stdin, a file, a script's name, or else code.
    pub(super) fn given_script(&self, word: Option<&str>) -> Result<Given> {
        let given = |label: &str, source| Given {
            label: label.to_owned(),
            source,
        };
        let Some(word) = word.filter(|word| *word != "-") else {
            let source = scripts::read(io::stdin(), MAX_DIAGNOSED_BYTES);
            return Ok(given("stdin", source.map_err(Error::cannot("read stdin"))?));
        };
        let is_code = word.contains(['(', '[', '{', ';', '=', '\n'])
            || word.contains(' ') && ![".ts", ".js"].iter().any(|it| word.ends_with(it));
        let path = match Path::new(word) {
            path if path.exists() && !path.is_dir() => path.to_owned(),
            _ if is_code => return Ok(given("script", word.to_owned())),
            path if word.contains(['/', ' ']) => path.to_owned(),
            _ => self.trusted_scripts().find(word)?,
        };
        let source = scripts::read_file(&path, MAX_DIAGNOSED_BYTES).map_err(Error::failure)?;
        Ok(given(&path.to_string_lossy(), source))
    }

    pub(super) fn diagnose(&self, script: Option<&str>) -> Result {
        let Given { label, source } = self.given_script(script)?;
        if source.trim().is_empty() {
            return Err(Error::usage(format!("{label} is empty")));
        }
        let diagnosis = self.ask::<ops::Diagnose>(&DiagnoseRequest { source, ns: None })?;
        (self.format).show(&diagnosis, |it| match it.ok {
            true => format!(
                "{label}: no problems; it calls {}",
                output::count(it.calls.len(), "tool")
            ),
            false => output::inert(&it.text(&label)),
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

    /// The warnings to print before a run, or its refusal. `script` is what to call the source.
    pub(super) fn preflight(&self, request: &DiagnoseRequest, script: &str) -> Result<String> {
        if !Diagnosis::is_worthwhile(&request.source, request.ns.as_deref()) {
            return Ok(String::new());
        }
        let diagnosis = self.ask::<ops::Diagnose>(request)?;
        diagnosis.preflight(script).map_err(Error::failure)
    }
}

pub(super) fn warn_of_untrusted(scripts: &Scripts) {
    let reviews = scripts.reviews();
    (reviews.iter().filter_map(|it| it.warning())).for_each(output::warn_once);
}
