//! Prints the frames of a script's run, wherever it ran.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use mcpx_api::{ExecFrame, ExecResult, Task};
use mcpx_script::run::private_directory;
use mcpx_wire::{Object, to_json};

use crate::error::{Error, Result};
use crate::output;
use crate::tree::LogFormat;

pub(super) struct Printer {
    is_json: bool,
    format: LogFormat,
    /// What has not been printed yet.
    pending: ExecResult,
    written: Result,
}

impl Printer {
    pub(super) fn new(is_json: bool, format: LogFormat) -> Self {
        Self {
            is_json,
            format,
            pending: ExecResult::default(),
            written: Ok(()),
        }
    }

    pub(super) fn show(&mut self, frame: ExecFrame) {
        match frame {
            _ if self.is_json => self.pending.add(frame),
            ExecFrame::Stdout { text } => self.write(&text),
            ExecFrame::Emit { value } => self.write(&format!("{value}\n")),
            ExecFrame::Stderr { text } => output::write_stderr(&text),
            ExecFrame::Warning { message } => output::note(message),
            ExecFrame::Log(log) => output::note(match self.format {
                LogFormat::Text => log.text(),
                LogFormat::Json => to_json(&log).to_string(),
                LogFormat::Bare => log.bare(),
            }),
            ExecFrame::End { .. } => self.pending.add(frame),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.written.is_ok() {
            self.written = output::write(text.as_bytes());
        }
    }

    /// Prints the result, and fails as the script did. `task` is one that waits for an answer.
    pub(super) fn finish(mut self, task: Option<Task>) -> Result {
        self.written?;
        let kept = self.pending.generated.take().map(write_kept_files);
        let kept = kept.transpose();
        let kept = kept.map_err(Error::cannot("keep the generated files"))?;
        if let Some(directory) = &kept {
            let directory = directory.display();
            output::note(format!("The generated files are in {directory}"));
        }
        if self.is_json {
            let mut whole = Object::open(&to_json(&self.pending)).unwrap_or_default();
            kept.inspect(|directory| whole.set("kept", &directory.to_string_lossy()));
            task.inspect(|task| whole.set("task", task));
            output::print_json(&whole)?;
        } else if let Some(text) = self.pending.result_text() {
            output::print(text)?;
        }
        match self.pending.exit_code {
            0 => Ok(()),
            code => {
                let message = self.pending.error.unwrap_or_default();
                Err(Error::Script { code, message })
            }
        }
    }
}

fn write_kept_files(files: BTreeMap<String, String>) -> io::Result<PathBuf> {
    let directory = private_directory()?;
    for (name, code) in files {
        fs::write(directory.path().join(name.replace('/', "_")), code)?;
    }
    Ok(directory.keep())
}
