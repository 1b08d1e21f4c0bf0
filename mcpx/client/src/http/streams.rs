//! Reads a server's event streams, and resumes those that break.

use std::sync::Arc;
use std::time::Duration;

use mcpx_http::{EVENT_STREAM, HttpError, SAME_ORIGIN, is_event_stream};
use mcpx_wire::Frame;
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response, Url};
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::Http;
use super::events::{Event, Parser, Position};
use crate::backoff::Backoff;
use crate::error::Error;
use crate::fairness::yield_if_burst;
use crate::list::List;

const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(20);
const MAX_FAILED_RESUMPTIONS: usize = 3;

impl Http {
    /// Reads the response to request `id`. A broken stream is resumed; the request is never sent
    /// again.
    pub(super) async fn read_answer_stream(
        &self,
        response: Response,
        id: u64,
        is_resumable: bool,
    ) -> Result<(), Error> {
        let mut position = self.read(response, Position::default(), Some(id)).await;
        let mut failures = 0;
        while self.connection.awaits(id) {
            if !is_resumable || position.last_id.is_none() {
                let cause = "its stream ended before the answer";
                return Err(Error::Disconnected(cause.to_owned()));
            }
            sleep(retry(&position)).await;
            match self.get(&position).await {
                Ok(response) => {
                    (position, failures) = (self.read(response, position, Some(id)).await, 0);
                }
                Err(error) if error.is_transient() && failures < MAX_FAILED_RESUMPTIONS => {
                    failures += 1
                }
                Err(error) => {
                    if matches!(error, Error::Status(404, _)) && self.session.get().is_some() {
                        self.connection.retire();
                    }
                    let cause = format!("its stream broke, and when asked to resume it {error}");
                    return Err(Error::Disconnected(cause));
                }
            }
        }
        Ok(())
    }

    /// Reads what a legacy server says outside any response, if it offers such a stream.
    pub(super) async fn read_standing_stream(self: Arc<Self>, opened: oneshot::Sender<()>) {
        let (mut position, mut backoff) = (Position::default(), Backoff::default());
        let mut was_open = false;
        let mut attempt = self.get(&position).await;
        drop(opened);
        loop {
            match attempt {
                Ok(response) => {
                    position = self.read(response, position, None).await;
                    (was_open, backoff) = (true, Backoff::default());
                    sleep(retry(&position)).await;
                }
                // The stream was there before, so it is the session that has gone.
                Err(Error::Status(400 | 404, _)) if was_open => return self.connection.retire(),
                Err(Error::Status(405, _)) => return,
                Err(error) if was_open || error.is_transient() => {
                    tokio::join!(backoff.wait(), sleep(position.retry.unwrap_or_default()));
                }
                Err(_) => return,
            }
            if !self.connection.is_open() {
                return;
            }
            attempt = self.get(&position).await;
            // With no id to resume from, news of a change may have fallen in the gap.
            if attempt.is_ok() && position.last_id.is_none() {
                let cache = &self.connection.context.cache;
                List::ALL.into_iter().for_each(|list| cache.expire(list));
            }
        }
    }

    /// Reads the one stream of HTTP+SSE, which first says where to post. The session ends with it.
    pub(super) async fn read_only_stream(
        &self,
        announce: oneshot::Sender<Url>,
    ) -> Result<(), Error> {
        let mut response = self.get(&Position::default()).await?;
        let (mut parser, mut announce) = (Parser::default(), Some(announce));
        while let Some(chunk) = response.chunk().await.map_err(HttpError::from)? {
            let events = parser.push(&chunk);
            for event in &events {
                if let ("endpoint", Frame::Whole(path)) = (&*event.name, &event.data)
                    && let Some(announce) = announce.take()
                {
                    let _ = announce.send(self.endpoint(path)?);
                }
            }
            self.connection.receive(messages(events), None).await;
            yield_if_burst(&chunk).await;
        }
        Err(Error::Disconnected("its event stream ended".to_owned()))
    }

    fn endpoint(&self, path: &[u8]) -> Result<Url, Error> {
        let own = &self.target.url;
        let endpoint = own
            .join(String::from_utf8_lossy(path).trim())
            .map_err(|cause| Error::Start(format!("its endpoint is not a URL: {cause}")))?;
        if SAME_ORIGIN.refuses(endpoint.origin() != own.origin()) {
            let origin = endpoint.origin().ascii_serialization();
            let cause = format!("its endpoint is at another origin, {origin}");
            return Err(Error::Start(cause));
        }
        Ok(endpoint)
    }

    async fn get(&self, position: &Position) -> Result<Response, Error> {
        let connection = &self.connection;
        let mut headers = self.headers(connection.is_negotiated().then(|| connection.revision()));
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        if let Some(Ok(id)) = position.last_id.as_deref().map(HeaderValue::from_bytes) {
            headers.insert("last-event-id", id);
        }
        let request = self.target.request(Method::GET, &self.target.url, headers);
        let response = self.fetch(request).await?;
        let status = response.status();
        let cause = match status.is_success() {
            true if is_event_stream(&response) => return Ok(response),
            true => format!("{status}, but with no event stream"),
            false => status.to_string(),
        };
        Err(Error::Status(status.as_u16(), cause))
    }

    /// Reads a stream until it ends or breaks, and gives the position reached.
    async fn read(&self, mut response: Response, from: Position, request: Option<u64>) -> Position {
        let mut parser = Parser::default();
        parser.position = from;
        while let Ok(Some(chunk)) = response.chunk().await {
            let events = parser.push(&chunk);
            self.connection.receive(messages(events), request).await;
            yield_if_burst(&chunk).await;
        }
        parser.position
    }
}

fn messages(events: Vec<Event>) -> Vec<Frame> {
    let is_message = |event: &Event| matches!(&*event.name, "" | "message");
    let messages = events.into_iter().filter(is_message);
    messages.map(|event| event.data).collect()
}

fn retry(position: &Position) -> Duration {
    position.retry.unwrap_or(DEFAULT_RETRY).max(SHORTEST_RETRY)
}
