//! Sends a request, and makes a tool's result of the response.

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use mcpx_http::{HttpError, client_for};
use mcpx_secrets::Secrets;
use mcpx_wire::{Json, Object, meta};
use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Method, Response, StatusCode};
use serde_json::json;

use super::SIZE_LIMIT;
use super::body::{Format, Payload};
use super::error::RequestError;
use super::request::{Request, add_to_query};
use crate::tool::{failure, text_result};

/// The limit on a response. A result holds the body twice, and must fit in a message.
const MAX_RESPONSE_BYTES: usize = 16 << 20;
const MAX_QUOTED_BYTES: usize = 8 << 10;
const MAX_REDIRECTS: usize = 5;
/// The response headers that a caller needs for its next request.
const FORWARDED_HEADERS: [&str; 5] = ["content-type", "etag", "link", "location", "retry-after"];

/// Sends a request, and follows 301 to 303. The client fails at any redirect to another origin, and
/// follows only 307 and 308 by itself.
pub(super) async fn send(mut request: Request) -> Result<Response, RequestError> {
    let (client, origin) = (client_for(&request.url)?, request.url.origin());
    let mut redirects = 0..MAX_REDIRECTS;
    loop {
        // A QUERY is safe too, but means nothing without its body, which is sent only once.
        let can_repeat = request.method.is_safe() && request.method != "QUERY";
        let mut headers = request.headers.clone();
        let mut next = client.request(request.method.clone(), request.url.clone());
        if request.payload.is_some() {
            headers.remove(CONTENT_TYPE);
        }
        match request.payload.take() {
            Some(Payload::Bytes(media, body)) => next = next.header(CONTENT_TYPE, media).body(body),
            Some(Payload::Parts(form)) => next = next.multipart(form),
            // Some servers answer 411 to a POST that does not say that it is empty.
            None if !can_repeat => _ = headers.insert(CONTENT_LENGTH, 0.into()),
            None => {}
        }
        let failed =
            |cause| RequestError::Send(origin.ascii_serialization(), HttpError::from(cause));
        let response = next.headers(headers).send().await.map_err(failed)?;
        let is_followed = match response.status() {
            StatusCode::SEE_OTHER => true,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => can_repeat,
            _ => false,
        };
        let location = response.headers().get(LOCATION).filter(|_| is_followed);
        let location = location.and_then(|value| response.url().join(value.to_str().ok()?).ok());
        let Some(mut location) = location.filter(|url| url.origin() == origin) else {
            return Ok(response);
        };
        if redirects.next().is_none() {
            return Err(RequestError::Redirects(MAX_REDIRECTS));
        }
        for key in &request.keys {
            let query = location.query().unwrap_or_default();
            if !query.split('&').any(|pair| pair == key) {
                add_to_query(&mut location, key);
            }
        }
        request.url = location;
        if !can_repeat {
            request.method = Method::GET;
        }
    }
}

pub(super) async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>, RequestError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(HttpError::from)? {
        bytes.extend_from_slice(&chunk);
        if SIZE_LIMIT.refuses(bytes.len() > limit) {
            return Err(RequestError::TooLarge(limit));
        }
    }
    Ok(bytes)
}

pub(super) async fn result(response: Response, secrets: &Secrets) -> Result<Object, RequestError> {
    let status = response.status();
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let media = header(CONTENT_TYPE.as_str()).map(str::to_ascii_lowercase);
    // The client takes this header away once it has decoded the body.
    if let Some(coding) = header(CONTENT_ENCODING.as_str()).filter(|coding| *coding != "identity") {
        let coding = coding.to_owned();
        return Err(RequestError::Encoding { status, coding });
    }
    let forwarded = FORWARDED_HEADERS.into_iter().filter_map(|name| match name {
        // Only a URL may hold a key.
        "link" | "location" => Some((name, secrets.mask(header(name)?))),
        _ => Some((name, header(name)?.to_owned())),
    });
    let facts =
        json!({ "status": status.as_u16(), "headers": serde_json::Value::from_iter(forwarded) });
    let bytes = read(response, MAX_RESPONSE_BYTES).await;
    let bytes = bytes.map_err(|cause| RequestError::Unread(status, cause.into()))?;
    let result = if !status.is_success() {
        // Masked before it is cut, so that no half of a secret is left.
        let start = &bytes[..bytes.len().min(4 * MAX_QUOTED_BYTES)];
        let (start, ..) = charset(media.as_deref()).unwrap_or(UTF_8).decode(start);
        let said = secrets.mask(start.trim());
        let said = &said[..said.floor_char_boundary(MAX_QUOTED_BYTES)];
        failure(format!("HTTP {status}\n{said}").trim_end())
    } else if bytes.is_empty() {
        text_result(&format!("HTTP {status}"))
    } else {
        success(media.as_deref(), &bytes)
    };
    Ok(meta::with(result, "mcpx/http", &facts))
}

/// The charset that a media type declares.
fn charset(media: Option<&str>) -> Option<&'static Encoding> {
    let mut parts = media?.split(';').map(str::trim);
    let label = parts.find_map(|part| part.strip_prefix("charset="))?;
    Encoding::for_label(label.trim_matches('"').as_bytes())
}

fn success(media: Option<&str>, bytes: &[u8]) -> Object {
    let essence = media.and_then(|media| media.split(';').next());
    let essence = essence.unwrap_or("application/octet-stream").trim();
    let kind = essence.split('/').next().unwrap_or_default();
    let is_shown = matches!(kind, "image" | "audio");
    let declared = charset(media);
    let (text, _, is_malformed) = declared.unwrap_or(UTF_8).decode(bytes);
    // What cannot be read as it was meant is given whole, as bytes.
    let is_text = !is_malformed && (kind == "text" || !text.contains('\0'));
    if is_text && !is_shown {
        let text = &*text;
        let may_be_json = Format::of(essence) == Format::Json || text.starts_with(['{', '[']);
        return match may_be_json.then(|| serde_json::from_str::<Json>(text)) {
            Some(Ok(json)) => text_result(text).with("structuredContent", &json),
            _ => text_result(text),
        };
    }
    let data = BASE64_STANDARD.encode(bytes);
    let block = if is_shown {
        json!({ "type": kind, "mimeType": essence, "data": data })
    } else {
        let resource = json!({ "uri": "about:response", "mimeType": essence, "blob": data });
        json!({ "type": "resource", "resource": resource })
    };
    Object::new().with("content", &[block])
}
