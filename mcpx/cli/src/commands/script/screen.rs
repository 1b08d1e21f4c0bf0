//! Prints a run, wherever it ran.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use mcpx_api::{ExecFrame, ExecResult, Task};
use mcpx_script::run::private_directory;
use mcpx_wire::{Object, to_json};

use crate::error::{Error, Exit, Result};
use crate::output;
use crate::tree::LogFormat;

pub(super) struct Screen {
    is_json: bool,
    format: LogFormat,
    /// What has not been printed yet.
    held: ExecResult,
    written: Result,
}

impl Screen {
    pub(super) fn new(is_json: bool, format: LogFormat) -> Self {
        Self {
            is_json,
            format,
            held: ExecResult::default(),
            written: Ok(()),
        }
    }

    pub(super) fn show(&mut self, frame: ExecFrame) {
        match frame {
            _ if self.is_json => self.held.add(frame),
            ExecFrame::Stdout { text } => self.write(&text),
            ExecFrame::Emit { value } => self.write(&format!("{value}\n")),
            ExecFrame::Stderr { text } => {
                _ = io::stderr().write_all(output::inert(&text).as_bytes())
            }
            ExecFrame::Warning { message } => output::note(message),
            ExecFrame::Log(log) => output::note(match self.format {
                LogFormat::Text => log.text(),
                LogFormat::Json => to_json(&log).to_string(),
                LogFormat::Bare => log.bare(),
            }),
            ExecFrame::End { .. } => self.held.add(frame),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.written.is_ok() {
            self.written = output::write(text.as_bytes());
        }
    }

    /// `task` is the one that waits for an answer.
    pub(super) fn finish(mut self, task: Option<Task>) -> Result {
        self.written?;
        let kept = self.held.generated.take().map(keep).transpose();
        let kept = kept.map_err(Error::cannot("keep the generated files"))?;
        if let Some(directory) = &kept {
            output::note(format!(
                "The generated files are in {}",
                directory.display()
            ));
        }
        if self.is_json {
            let mut whole = Object::open(&to_json(&self.held)).unwrap_or_default();
            kept.inspect(|it| whole.set("kept", &it.to_string_lossy()));
            task.inspect(|it| whole.set("task", it));
            output::print_json(&whole)?;
        } else if let Some(text) = self.held.result_text() {
            output::print(text)?;
        }
        match self.held.exit_code {
            0 => Ok(()),
            code => Err(Error::new(
                Exit::Script(code),
                self.held.error.unwrap_or_default(),
            )),
        }
    }
}

fn keep(files: BTreeMap<String, String>) -> io::Result<PathBuf> {
    let directory = private_directory()?;
    for (name, code) in files {
        fs::write(directory.path().join(name.replace('/', "_")), code)?;
    }
    Ok(directory.keep())
}
