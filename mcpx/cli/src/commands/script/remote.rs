//! Has the daemon run a script, and prints its frames as they come.

use std::io::BufRead;

use mcpx_api::{ExecFrame, ExecOptions, ExecRequest, Nothing, ops};

use super::{App, Printer};
use crate::error::{Error, Exit, Result};

impl App {
    pub(super) fn run_remotely(
        self,
        mut request: ExecRequest,
        mut printer: Printer,
        waits: bool,
    ) -> Result {
        let (app, files) = self.imported_files(&request)?;
        request.options = ExecOptions {
            files,
            stream: true,
            inline: true,
            stop_at_question: !waits,
            ..request.options
        };
        let response = app.context.connect()?.stream::<ops::Exec>(&[], &request)?;
        for line in response.body.lines() {
            match ExecFrame::parse(&line.map_err(Error::Disconnected)?) {
                Some(ExecFrame::Question { question, .. }) if !app.try_ask_user(&question)? => {
                    let Some(id) = &question.task else {
                        app.print_question(&question);
                        continue;
                    };
                    let task = app.send_at::<ops::GetTask>(&[id], &Nothing {})?;
                    // Somebody else may have been quicker.
                    if !task.questions.is_empty() {
                        let cause = app.resume_hint("script", &task);
                        printer.show(ExecFrame::stopped(Exit::Question.code(), cause));
                        return printer.finish(Some(task));
                    }
                }
                Some(end @ ExecFrame::End { .. }) => {
                    printer.show(end);
                    return printer.finish(None);
                }
                Some(frame) => printer.show(frame),
                None => {}
            }
        }
        Err(Error::failure(
            "the daemon stopped before the script had ended",
        ))
    }
}
