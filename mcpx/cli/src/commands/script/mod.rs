//! `exec`, `run` and `scripts`.

mod calls;
mod local;
mod remote;
mod screen;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mcpx_api::{ExecOptions, ExecRequest, ExecResult, Question};
use mcpx_config::{Endpoint, Settings, Side, Source, scripts, setting};
use mcpx_script::recipe::Recipe;
use mcpx_script::run::{Plan, PlanContext, PrivateResources};
use mcpx_wire::{MAX_MESSAGE_BYTES, Object, to_json};
use serde::Serialize;

use self::screen::Screen;
use super::App;
use crate::error::{Error, Result};
use crate::output;
use crate::tree::{LogFormat, Script};

#[derive(Serialize)]
struct Row {
    name: String,
    description: String,
    path: String,
}

impl App {
    pub(super) fn exec(self, source: String, args: Vec<String>, flags: Script) -> Result {
        let source = match &*source {
            "-" => scripts::read(io::stdin(), MAX_MESSAGE_BYTES)
                .map_err(Error::cannot("read stdin"))?,
            _ => source,
        };
        self.run_script(source, None, args, flags)
    }

    pub(super) fn run_file(self, word: &Path, args: Vec<String>, flags: Script) -> Result {
        let is_file = word.exists() && !word.is_dir();
        let file = match word
            .to_str()
            .filter(|name| !is_file && !name.contains(['/', ' ']))
        {
            Some("-") => return self.exec("-".to_owned(), args, flags),
            Some(name) => self.trusted_scripts().find(name)?,
            None => word.to_owned(),
        };
        let source = scripts::read_file(&file, MAX_MESSAGE_BYTES).map_err(Error::failure)?;
        if source.contains("@param") && Recipe::parse(&source).is_ok_and(|it| it.has_holes()) {
            let cause = format!(
                "{} has holes; `mcpx recipes run` fills them",
                file.display()
            );
            return Err(Error::usage(cause));
        }
        self.run_script(source, Some(file), args, flags)
    }

    /// `file` is where `source` was read.
    pub(super) fn run_script(
        self,
        source: String,
        file: Option<PathBuf>,
        args: Vec<String>,
        flags: Script,
    ) -> Result {
        let file = file.map(|file| fs::canonicalize(&file).unwrap_or(file));
        let joined = |parts: &[String]| (!parts.is_empty()).then(|| parts.join("\n;"));
        // A runtime setting outranks a flag, but must never give a script more than was asked for.
        let (permissions, given_by) = self.local.given.show(setting::SCRIPT_PERMISSIONS);
        let permissions = permissions.as_str().filter(|_| given_by == Source::Flag);
        let options = ExecOptions {
            permissions: permissions.map(str::to_owned),
            typecheck: flags.typecheck.then_some(true),
            ns: flags.around.ns,
            env: flags.around.env.into_iter().collect(),
            args,
            export: flags.export,
            keep: flags.keep,
            file: file.map(|file| file.to_string_lossy().into_owned()),
            before: joined(&flags.before),
            on_success: joined(&flags.on_success),
            on_error: joined(&flags.on_error),
            ..ExecOptions::default()
        };
        let request = ExecRequest { source, options };
        let screen = Screen::new(self.format.is_json, flags.format);
        // A script that a user watches never becomes a task, which Ctrl-C would not end.
        let waits = flags.around.wait || self.has_user();
        match flags.around.remote {
            true => self.run_remotely(request, screen, waits),
            false => self.run_locally(request, screen, waits),
        }
    }

    fn plan(
        &self,
        request: ExecRequest,
        settings: Settings,
        confirm: &dyn Fn(&str) -> bool,
    ) -> Result<Plan> {
        let mut private = PrivateResources::new(&self.local.state, &self.local.sources);
        if let Some(Endpoint::Http { port, .. }) = self.local.endpoint() {
            private.ports.push(port);
        }
        let site = PlanContext {
            side: Side::Local,
            settings,
            sources: &self.local.sources,
            directory: env::current_dir().map_err(Error::cannot("find the directory"))?,
            environment: Default::default(),
            private,
            confirm,
        };
        Plan::new(request, site).map_err(|error| Error::usage(error.to_string()))
    }

    fn announce(&self, question: &Question) {
        let asked = self.explain(question);
        output::note(format!(
            "The script waits for an answer.\n{}",
            asked.trim_end()
        ));
    }

    /// Prints the result of a script's task, as its command would have.
    pub(super) fn print_run(&self, whole: &Object) -> Result {
        let whole: ExecResult = serde_json::from_str(to_json(whole).get())
            .map_err(Error::cannot("read the task's result"))?;
        let mut screen = Screen::new(self.format.is_json, LogFormat::default());
        whole.into_frames().for_each(|frame| screen.show(frame));
        screen.finish(None)
    }

    pub(super) fn scripts(&self) -> Result {
        let scripts = self.trusted_scripts();
        let rows = Vec::from_iter(scripts.list().into_iter().map(|(name, path)| {
            let source = scripts::read_file(&path, MAX_MESSAGE_BYTES).map_err(|it| it.to_string());
            let description = source.and_then(|it| {
                Ok(Recipe::parse(&it)
                    .map_err(|error| error.to_string())?
                    .description)
            });
            Row {
                description: description.unwrap_or_else(|cause| {
                    output::warn(format!("{name}: {cause}"));
                    String::new()
                }),
                name,
                path: path.to_string_lossy().into_owned(),
            }
        }));
        let places = Vec::from_iter(scripts.directories().iter().map(|it| it.to_string_lossy()));
        let none = format!("No scripts in {}.", places.join(" or "));
        self.format.list(&rows, &none, |row| {
            [
                row.name.clone(),
                row.path.clone(),
                output::summary(&row.description),
            ]
        })
    }
}
