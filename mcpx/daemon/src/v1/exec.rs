//! The ops of scripts.

use axum::response::{IntoResponse, Response};
use futures_util::stream;
use mcpx_api::{ErrorCode, ExecFrame, ExecRequest, JSON, NDJSON, ServerFilter};
use mcpx_script::run::TIMED_OUT;
use mcpx_wire::to_json;
use tokio::sync::mpsc;

use super::path::Accept;
use super::{Answer, Verbatim, jobs};
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::http::{self, EVENT_STREAM, KEEP_ALIVE, MAX_SILENCE};
use crate::jobs::JobGuard;
use crate::scripts::{Script, outcome};

/// The number of frames by which a reader may fall behind before the script waits for it.
const FRAME_BACKLOG: usize = 64;

pub(super) async fn globals(gateway: Gateway, filter: ServerFilter) -> Answer<Verbatim> {
    let source = gateway.catalog().globals(filter.server.as_deref()).await?;
    Ok(Verbatim(source.into_response()))
}

pub(super) async fn exec(gateway: Gateway, accept: Accept, body: ExecRequest) -> Answer<Verbatim> {
    let (Accept(accept), options) = (accept, &body.options);
    let mut streams = [NDJSON, EVENT_STREAM].into_iter();
    let named = streams.find(|media| accept.contains(media));
    let media = match (options.stream, options.task) {
        (true, true) => return Err(Failure::invalid("give `stream` or `task`, not both")),
        (true, _) => named.or(Some(NDJSON)),
        (_, is_task) => named.filter(|_| !is_task && !accept.contains(JSON)),
    };
    let (is_task, stops) = (options.task, options.stop_at_question);
    let script = Script::new(gateway.daemon.scripts.clone(), gateway.context, body)?;
    if let Some(media) = media {
        let (sender, frames) = mpsc::channel(FRAME_BACKLOG);
        let job = script.start(Some(sender));
        return Ok(Verbatim(streamed(job, frames, media)));
    }
    let job = script.start(None);
    Ok(Verbatim(match is_task {
        true => http::json(&job.keep(None).await?),
        false => http::json(&jobs::result_of(&job, stops).await?),
    }))
}

/// A streamed response. Its body holds the job, so closing it stops the script.
fn streamed(job: JobGuard, frames: mpsc::Receiver<ExecFrame>, media: &'static str) -> Response {
    let format_frame = move |frame: ExecFrame| {
        // In JSON, a line break can only be white space.
        let line = to_json(&frame).get().replace(['\n', '\r'], " ");
        match media {
            EVENT_STREAM => format!("data: {line}\n\n"),
            _ => line + "\n",
        }
    };
    let texts = stream::unfold(Some((job, frames)), move |state| async move {
        let (job, mut frames) = state?;
        let text = match tokio::time::timeout(MAX_SILENCE, frames.recv()).await {
            Ok(Some(frame)) => format_frame(frame),
            Ok(None) => {
                let last = last_frames(&job).await;
                return Some((last.into_iter().map(format_frame).collect(), None));
            }
            Err(_) if media == EVENT_STREAM => KEEP_ALIVE.to_owned(),
            Err(_) => String::new(),
        };
        Some((text, Some((job, frames))))
    });
    http::streamed(media, texts)
}

async fn last_frames(job: &JobGuard) -> Vec<ExecFrame> {
    match outcome(job).await {
        Ok(whole) => {
            // A task's result repeats what the stream has carried.
            let is_new = |frame: &ExecFrame| match frame {
                ExecFrame::Artifact { .. } | ExecFrame::Warning { .. } => !job.is_task(),
                other => matches!(other, ExecFrame::End { .. }),
            };
            whole.into_frames().filter(is_new).collect()
        }
        Err(failure) => {
            let is_late = failure.code == ErrorCode::Timeout;
            let exit_code = if is_late { TIMED_OUT } else { 1 };
            vec![ExecFrame::stopped(exit_code, failure.message)]
        }
    }
}
