//! `exec`, `run` and `scripts`. A script runs in a child of this command, or in the daemon.

mod local;
mod printer;
mod remote;

use std::path::{Path, PathBuf};
use std::{env, fs};

use mcpx_api::{ExecOptions, ExecRequest, ExecResult, Question};
use mcpx_config::{Endpoint, Settings, Side, Source, scripts, setting};
use mcpx_script::recipe::Recipe;
use mcpx_script::run::{Plan, PlanContext, PrivateResources};
use mcpx_wire::{MAX_MESSAGE_BYTES, Object, to_json};
use serde::Serialize;

use self::printer::Printer;
use super::App;
use crate::error::{Cause, Error, Result};
use crate::tree::{LogFormat, ScriptFlags};
use crate::{input, output};

#[derive(Serialize)]
struct Row {
    name: String,
    description: String,
    path: String,
}

impl App {
    pub(super) fn exec(self, source: &str, flags: ScriptFlags) -> Result {
        self.run_script(input::or_stdin(source, MAX_MESSAGE_BYTES)?, None, flags)
    }

    pub(super) fn run_file(self, word: &Path, flags: ScriptFlags) -> Result {
        let is_file = word.exists() && !word.is_dir();
        let is_name = |name: &&str| !is_file && !name.contains(['/', ' ']);
        let file = match word.to_str().filter(is_name) {
            Some(name) => self.trusted_scripts().find(name)?,
            None => word.to_owned(),
        };
        let source = scripts::read_file(&file, MAX_MESSAGE_BYTES).map_err(Error::failure)?;
        if source.contains("@param")
            && Recipe::parse(&source).is_ok_and(|recipe| recipe.has_holes())
        {
            let file = file.display();
            let message =
                format!("{file} is a recipe with parameters; `mcpx recipes run` fills them");
            return Err(Error::usage(message));
        }
        self.run_script(source, Some(file), flags)
    }

    /// Runs a script, which was read from `file` if there is one.
    pub(super) fn run_script(
        self,
        source: String,
        file: Option<PathBuf>,
        flags: ScriptFlags,
    ) -> Result {
        let file = file.map(|file| fs::canonicalize(&file).unwrap_or(file));
        let joined = |parts: &[String]| (!parts.is_empty()).then(|| parts.join("\n;"));
        // A runtime setting outranks a flag, but must never give a script more than was asked for.
        let (permissions, given_by) = self.context.given.show(setting::SCRIPT_PERMISSIONS);
        let permissions = permissions.as_str().filter(|_| given_by == Source::Flag);
        let options = ExecOptions {
            permissions: permissions.map(str::to_owned),
            typecheck: flags.typecheck.then_some(true),
            ns: flags.common.ns,
            env: flags.common.env.into_iter().collect(),
            args: flags.args,
            export: flags.export,
            keep: flags.keep,
            file: file.map(|file| file.to_string_lossy().into_owned()),
            before: joined(&flags.before),
            on_success: joined(&flags.on_success),
            on_error: joined(&flags.on_error),
            ..ExecOptions::default()
        };
        let request = ExecRequest { source, options };
        let printer = Printer::new(self.is_json, flags.format);
        // A script that a user watches never becomes a task, which Ctrl-C would not end.
        let waits = flags.common.wait || self.has_user();
        match flags.common.remote {
            true => self.run_remotely(request, printer, waits),
            false => self.run_locally(request, printer, waits),
        }
    }

    fn plan(
        &self,
        request: ExecRequest,
        settings: Settings,
        confirm: &dyn Fn(&str) -> bool,
    ) -> Result<Plan> {
        let mut private = PrivateResources::new(&self.context.state, &self.context.sources);
        if let Some(Endpoint::Http { port, .. }) = self.context.endpoint() {
            private.ports.push(port);
        }
        let context = PlanContext {
            side: Side::Local,
            settings,
            sources: &self.context.sources,
            directory: env::current_dir().map_err(Error::cannot("find the directory"))?,
            environment: Default::default(),
            private,
            confirm,
        };
        Plan::new(request, context).map_err(Error::usage)
    }

    fn print_question(&self, question: &Question) {
        let text = "The script waits for an answer.\n".to_owned() + &self.explain(question);
        output::note(text.trim_end());
    }

    /// Prints the result of a script's task, as its command would have.
    pub(super) fn print_run(&self, whole: &Object) -> Result {
        let whole: ExecResult = serde_json::from_str(to_json(whole).get())
            .map_err(Error::cannot("read the task's result"))?;
        let mut printer = Printer::new(self.is_json, LogFormat::default());
        whole.into_frames().for_each(|frame| printer.show(frame));
        printer.finish(None)
    }

    pub(super) fn scripts(&self) -> Result {
        let scripts = self.trusted_scripts();
        let describe = |path: &Path| -> Result<String, Cause> {
            Ok(Recipe::parse(&scripts::read_file(path, MAX_MESSAGE_BYTES)?)?.description)
        };
        let row = |(name, path): (String, PathBuf)| Row {
            description: describe(&path)
                .inspect_err(|cause| output::warn(format!("{name}: {cause}")))
                .unwrap_or_default(),
            name,
            path: path.to_string_lossy().into_owned(),
        };
        let rows: Vec<_> = scripts.list().into_iter().map(row).collect();
        let places = scripts.directories().iter();
        let places: Vec<_> = places.map(|path| path.to_string_lossy()).collect();
        let none = format!("No scripts in {}.", places.join(" or "));
        self.list(&rows, &none, |row| {
            let about = output::summary(&row.description);
            [row.name.clone(), row.path.clone(), about]
        })
    }
}
