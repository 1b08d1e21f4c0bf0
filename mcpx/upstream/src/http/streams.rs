//! Reads a server's event streams, and resumes those that break.

use std::sync::Arc;
use std::time::Duration;

use mcpx_wire::Frame;
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response, Url};
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::events::{Parser, Position};
use super::{EVENT_STREAM, Http, SAME_ORIGIN, gone, is_event_stream};
use crate::Error;

const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const MAX_FAILED_RESUMPTIONS: usize = 3;

impl Http {
    /// The response to request `id`. A broken stream is resumed; the request is never sent again.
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
                return Err(Error::Gone("its stream ended before the answer".to_owned()));
            }
            sleep(retry(&position)).await;
            match self.get(&position).await {
                Ok(response) => {
                    (position, failures) = (self.read(response, position, Some(id)).await, 0);
                }
                Err(Error::Gone(_)) if failures < MAX_FAILED_RESUMPTIONS => failures += 1,
                Err(error) => {
                    let cause = format!("its stream broke, and when asked to resume it {error}");
                    return Err(Error::Gone(cause));
                }
            }
        }
        Ok(())
    }

    /// What a legacy server says outside any response, if it offers such a stream.
    pub(super) async fn read_standing_stream(self: Arc<Self>, opened: oneshot::Sender<()>) {
        let first = self.get(&Position::default()).await;
        drop(opened);
        let Ok(response) = first else { return };
        let mut position = self.read(response, Position::default(), None).await;
        let mut backoff = Duration::ZERO;
        while self.connection.is_open() {
            sleep(retry(&position).saturating_add(backoff)).await;
            match self.get(&position).await {
                Ok(response) => {
                    position = self.read(response, position, None).await;
                    backoff = Duration::ZERO;
                }
                // The stream was there before, so it is the session that has gone.
                Err(Error::Status(400 | 404, _)) => self.connection.retire(),
                Err(Error::Status(405, _)) => return,
                Err(_) => backoff = LONGEST_BACKOFF.min(backoff * 2 + DEFAULT_RETRY),
            }
        }
    }

    /// The one stream of HTTP+SSE, which first says where to post. The session ends with it.
    pub(super) async fn read_only_stream(
        &self,
        announce: oneshot::Sender<Url>,
    ) -> Result<(), Error> {
        let mut response = self.get(&Position::default()).await?;
        let (mut parser, mut announce) = (Parser::default(), Some(announce));
        while let Some(chunk) = response.chunk().await.map_err(gone)? {
            for event in parser.push(&chunk) {
                if event.is_message() {
                    self.connection.receive(event.data, None);
                } else if let ("endpoint", Frame::Whole(path)) = (&*event.name, &event.data)
                    && let Some(announce) = announce.take()
                {
                    let _ = announce.send(self.endpoint(path)?);
                }
            }
        }
        Err(Error::Gone("its event stream ended".to_owned()))
    }

    fn endpoint(&self, path: &[u8]) -> Result<Url, Error> {
        let own = &self.target.url;
        let endpoint = (own.join(String::from_utf8_lossy(path).trim()))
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
        let mut headers = self.headers(connection.is_settled().then(|| connection.revision()));
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        if let Some(Ok(id)) = position.last_id.as_deref().map(HeaderValue::from_bytes) {
            headers.insert("last-event-id", id);
        }
        let request = self.target.request(Method::GET, &self.target.url, headers);
        let response = request.send().await.map_err(gone)?;
        match response.status() {
            status if !status.is_success() => {
                Err(Error::Status(status.as_u16(), status.to_string()))
            }
            _ if is_event_stream(&response) => Ok(response),
            _ => Err(Error::Malformed("it sent no event stream".to_owned())),
        }
    }

    /// Until the stream ends or breaks.
    async fn read(&self, mut response: Response, from: Position, request: Option<u64>) -> Position {
        let mut parser = Parser::resuming(from);
        while let Ok(Some(chunk)) = response.chunk().await {
            for event in parser.push(&chunk) {
                if event.is_message() {
                    self.connection.receive(event.data, request);
                }
            }
        }
        parser.position
    }
}

fn retry(position: &Position) -> Duration {
    position.retry.unwrap_or(DEFAULT_RETRY).max(SHORTEST_RETRY)
}
