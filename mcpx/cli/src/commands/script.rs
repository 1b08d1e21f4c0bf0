//! Runs a script in a child of this command, with the daemon for its tools.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, process};

use mcpx_api::{CallRequest, Op, SearchQuery, ToolFilter, ops};
use mcpx_config::{Setting, setting};
use mcpx_script::run::{
    self, Artifact, Fence, Host, Limits, Output, Permissions, Phases, Plan, Runtime,
};
use mcpx_wire::{Json, Object, to_json};
use serde_json::{Value, json};

use super::App;
use crate::error::{Error, Exit, Result};
use crate::launch::Local;
use crate::output;
use crate::tree::Script;

struct Terminal(Arc<Local>);

impl App {
    pub(super) fn run_file(self, file: PathBuf, script: Script) -> Result {
        let source = fs::read_to_string(&file)
            .map_err(|cause| Error::usage(format!("{}: {cause}", file.display())))?;
        self.exec(source, Some(file), script)
    }

    pub(super) fn exec(self, source: String, file: Option<PathBuf>, script: Script) -> Result {
        let plan = self.plan(source, file, script)?;
        let host = Terminal(Arc::new(self.local));
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder
            .enable_all()
            .build()
            .map_err(Error::cannot("run the script"))?;
        let ending = runtime.block_on(run::run(&plan, &host));
        runtime.shutdown_background();
        if let Some(kept) = ending.kept {
            output::note(format!("The generated files are in {}", kept.display()));
        }
        if let Some(result) = ending.result {
            output::print(
                serde_json::from_str(result.get()).unwrap_or_else(|_| result.to_string()),
            )?;
        }
        match (ending.error, ending.exit_code) {
            (None, 0) => Ok(()),
            (Some(error), 2) => Err(Error::usage(error)),
            (Some(error), 124) => Err(Error::new(Exit::Timeout, error)),
            (Some(error), _) => Err(Error::failure(error)),
            (None, code) => process::exit(code.into()),
        }
    }

    fn plan(&self, source: String, file: Option<PathBuf>, script: Script) -> Result<Plan> {
        let settings = self.local.settings();
        let table = |setting: &Setting| Value::Object(settings.object(setting));
        let directory = env::current_dir().map_err(Error::cannot("find the directory"))?;
        let variables = script.env.iter().filter_map(|pair| pair.split_once('='));
        let permissions = settings.text(setting::SCRIPT_PERMISSIONS);
        let permissions =
            Permissions::named(&permissions, &table(setting::SCRIPT_PROFILES), &directory);
        let runtime = Runtime::named(
            &settings.text(setting::SCRIPT_RUNTIME),
            &table(setting::SCRIPT_RUNTIMES),
        );
        Ok(Plan {
            source,
            file,
            args: script.args,
            env: variables
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            export: script.export,
            phases: Phases {
                before: script.before,
                prefix: vec![settings.text(setting::SCRIPT_PREFIX)],
                on_success: script.on_success,
                on_error: script.on_error,
                suffix: vec![settings.text(setting::SCRIPT_SUFFIX)],
            },
            runtime: runtime.map_err(Error::usage)?,
            permissions: permissions.map_err(Error::usage)?,
            limits: Limits {
                time: settings.limit(setting::EXEC_TIMEOUT),
                memory: settings.bytes(setting::EXEC_MAX_MEMORY),
                output: settings.bytes(setting::EXEC_MAX_OUTPUT),
            },
            keep: script.keep,
            namespaces: script.ns,
            fence: Fence::new(&self.local.state, &self.local.sources),
            directory,
        })
    }
}

impl Terminal {
    async fn ask<O: Op>(&self, request: O::Request) -> std::result::Result<O::Response, String>
    where
        O::Request: Send + 'static,
        O::Response: Send + 'static,
    {
        let local = self.0.clone();
        let asked = tokio::task::spawn_blocking(move || local.connect()?.ask::<O>(&request));
        asked
            .await
            .expect("it does not panic")
            .map_err(|error| error.message)
    }
}

impl Host for Terminal {
    async fn call(
        &self,
        namespace: &str,
        tool: &str,
        args: Json,
    ) -> std::result::Result<Object, String> {
        let request = CallRequest {
            server: namespace.to_owned(),
            tool: tool.to_owned(),
            args: Some(args),
            ..CallRequest::default()
        };
        Ok(self.ask::<ops::CallTool>(request).await?.result)
    }

    async fn tools(&self, namespace: Option<&str>) -> std::result::Result<Vec<Object>, String> {
        let filter = ToolFilter {
            server: namespace.map(str::to_owned),
            ..ToolFilter::default()
        };
        Ok(self.ask::<ops::ListTools>(filter).await?.tools)
    }

    async fn search(
        &self,
        words: &str,
        limit: Option<u32>,
    ) -> std::result::Result<Vec<Object>, String> {
        let q = words.to_owned();
        Ok(self
            .ask::<ops::Search>(SearchQuery { q, limit })
            .await?
            .tools)
    }

    /// Describes it, and stores nothing.
    async fn artifact(&self, it: Artifact) -> std::result::Result<Json, String> {
        Ok(to_json(
            &json!({ "name": it.name, "mediaType": it.media_type, "size": it.bytes.len() }),
        ))
    }

    async fn output(&self, piece: Output) {
        match piece {
            Output::Stdout(text) => _ = output::write(text.as_bytes()),
            Output::Emit(json) => _ = output::print(json.to_string()),
            Output::Stderr(text) => output::note(text.trim_end_matches('\n')),
            Output::Log {
                level,
                message,
                fields,
            } => {
                let fields = fields
                    .map(|it| format!(" {}", to_json(&it)))
                    .unwrap_or_default();
                output::note(format!("{level}: {message}{fields}"));
            }
        }
    }
}
