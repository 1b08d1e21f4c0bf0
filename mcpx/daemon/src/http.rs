//! Reads and writes HTTP bodies and headers, for `/v1` and `/mcp` alike.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use mcpx_api::ErrorBody;
use mcpx_wire::{Collector, Frame};
use percent_encoding::percent_decode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::Failure;

pub(crate) const EVENT_STREAM: &str = "text/event-stream";
/// The longest pause in a stream, since clients and proxies give up on a silent connection.
pub(crate) const MAX_SILENCE: Duration = Duration::from_secs(15);
/// The comment that an event stream carries after such a pause.
pub(crate) const KEEP_ALIVE: &str = ":\n\n";

pub(crate) fn status_of(failure: &Failure) -> StatusCode {
    StatusCode::from_u16(failure.code.http_status()).expect("each code has a valid status")
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = status_of(&self);
        let body = ErrorBody {
            code: Some(self.code),
            rpc_error: self.rpc_error(),
            error: self.message,
            task: self.task.map(|task| *task),
        };
        (status, json(&body)).into_response()
    }
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    json_text(serde_json::to_string(value).expect("every key is a string"))
}

pub(crate) fn json_text(text: String) -> Response {
    let mut response = Response::new(Body::from(text));
    let media = const { HeaderValue::from_static("application/json") };
    response.headers_mut().insert(CONTENT_TYPE, media);
    response
}

/// A response that sends each text as it comes.
pub(crate) fn streamed(
    media: &str,
    texts: impl Stream<Item = String> + Send + 'static,
) -> Response {
    let body = Body::from_stream(texts.map(Ok::<_, Infallible>));
    ([(CONTENT_TYPE, media), (CACHE_CONTROL, "no-cache")], body).into_response()
}

/// Undoes the percent-encoding of a header or a path.
pub(crate) fn decode(bytes: impl AsRef<[u8]>) -> String {
    percent_decode(bytes.as_ref()).decode_utf8_lossy().into()
}

pub(crate) fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Failure> {
    serde_urlencoded::from_str(uri.query().unwrap_or_default())
        .map_err(|error| Failure::invalid(format!("bad query: {error}")))
}

/// Reads a body. One that is too large is read to its end and dropped: most clients ignore the
/// answer until they have sent it all.
pub(crate) async fn read_body(body: Body) -> Result<Frame, Failure> {
    let mut collector = Collector::default();
    let mut pieces = body.into_data_stream();
    while let Some(piece) = pieces.next().await {
        let piece =
            piece.map_err(|error| Failure::invalid(format!("the body is cut short: {error}")))?;
        collector.push(&piece);
        if mcpx_wire::blocking::is_burst(&piece) {
            tokio::task::yield_now().await;
        }
    }
    Ok(collector.finish())
}

/// A header's text. One that is not UTF-8 reads as empty, so that it counts as present and wrong.
pub(crate) fn header(headers: &HeaderMap, name: impl AsRef<str>) -> Option<&str> {
    let value = header_value(headers, name.as_ref())?;
    Some(str::from_utf8(value.as_bytes()).unwrap_or_default())
}

/// The first value under a name in lower case. A request is asked for many that it lacks, and
/// comparing its few names is quicker than parsing and hashing each of those.
pub(crate) fn header_value<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a HeaderValue> {
    headers.get(headers.keys().find(|own| own.as_str() == name)?)
}
