//! Has the daemon run a script, and prints its frames as they come.

use std::io::{BufRead, Read};

use mcpx_api::{ExecFrame, ExecOptions, ExecRequest, Nothing, Op, ops};
use mcpx_wire::to_json;

use super::{App, Screen};
use crate::client::{lost, refusal};
use crate::error::{Error, Exit, Result};

impl App {
    pub(super) fn run_remotely(
        self,
        mut request: ExecRequest,
        mut screen: Screen,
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
        let (route, body) = (ops::Exec::ROUTE, to_json(&request));
        let mut response =
            (app.local.connect()?).send(route.method, route.path, body.get().as_bytes())?;
        if response.status != 200 {
            let mut body = Vec::new();
            response.body.read_to_end(&mut body).map_err(lost)?;
            return Err(refusal(response.status, &body));
        }
        for line in response.body.lines() {
            match ExecFrame::parse(&line.map_err(lost)?) {
                Some(ExecFrame::Question { question, .. }) if !app.has_answered(&question)? => {
                    let Some(id) = &question.task else {
                        app.announce(&question);
                        continue;
                    };
                    let task = app.ask_about::<ops::GetTask>(&[id], &Nothing {})?;
                    // Somebody else may have been quicker.
                    if !task.questions.is_empty() {
                        let cause = app.how_to_go_on("script", &task);
                        screen.show(ExecFrame::stopped(Exit::Question.code(), cause));
                        return screen.finish(Some(task));
                    }
                }
                Some(end @ ExecFrame::End { .. }) => {
                    screen.show(end);
                    return screen.finish(None);
                }
                Some(frame) => screen.show(frame),
                None => {}
            }
        }
        Err(Error::failure(
            "the daemon stopped before the script had ended",
        ))
    }
}
