//! Checks a call's arguments, and puts each where its operation wants it.

use mcpx_http::sensitive;
use mcpx_wire::{Json, Object};
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, COOKIE, HeaderMap, HeaderName};
use reqwest::{Method, Url};

use super::body::Payload;
use super::error::RequestError;
use super::operation::{BODY, Operation, Param};
use super::security::Credential;
use super::style::Location;
use super::{ARGUMENTS, PATH_SEGMENT};
use crate::tool::{ArgumentError, refuse, unknown_argument};

pub(super) struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) payload: Option<Payload>,
    /// The pairs of the query that are credentials, which a redirect does not carry by itself.
    pub(super) keys: Vec<String>,
}

/// Appends a pair, which is escaped already, to the query.
pub(super) fn add_to_query(url: &mut Url, pair: &str) {
    let query = match url.query() {
        None | Some("") => pair.to_owned(),
        Some(query) => format!("{query}&{pair}"),
    };
    url.set_query(Some(&query));
}

impl Request {
    pub(super) fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            payload: None,
            keys: Vec::new(),
        }
    }

    pub(super) fn of(
        operation: &Operation,
        arguments: &Object,
        headers: &[(String, String)],
    ) -> Result<Self, RequestError> {
        let given = |name: &str| arguments.get::<Option<Json>>(name).flatten();
        check(operation, arguments)?;
        let base = operation.base.clone().ok_or(RequestError::NoServer)?;
        let mut request = Self::new(operation.method.clone(), base);
        if let Some(media) = &operation.accept {
            request.set_header(ACCEPT.as_str(), media)?;
        }
        request.set_headers(headers)?;
        let written = &operation.path;
        let (path, query) = written.split_once('?').unwrap_or((written, ""));
        let (mut path, mut query) = (path.to_owned(), query.to_owned());
        let mut pairs = Vec::new();
        for param in &operation.params {
            let (Some(value), name) = (given(&param.argument), &param.name) else {
                continue;
            };
            match param.place {
                Location::Path => {
                    let (hole, text) = (format!("{{{name}}}"), param.style.inline(name, &value));
                    let problem = "cannot be empty, `.` or `..`";
                    let lost = || ArgumentError::invalid(&param.argument, problem);
                    path = fill(&path, &hole, &text).ok_or_else(lost)?;
                    query = query.replace(&hole, &text);
                }
                Location::Query => pairs.extend(param.pairs(operation, &value)?),
                Location::Header => request.set_header(name, &param.style.inline(name, &value))?,
                Location::Cookie => {
                    for pair in param.pairs(operation, &value)? {
                        request.add_cookie(&pair)?;
                    }
                }
            }
        }
        let url = &mut request.url;
        let start = url.path().trim_end_matches('/');
        url.set_path(&format!("{start}/{}", path.trim_start_matches('/')));
        pairs.splice(..0, Some(query).filter(|query| !query.is_empty()));
        if !pairs.is_empty() {
            add_to_query(url, &pairs.join("&"));
        }
        if let (Some(body), Some(value)) = (&operation.body, given(BODY)) {
            request.payload = Some(body.write(&value)?);
        }
        Ok(request)
    }

    pub(super) fn set_headers(&mut self, headers: &[(String, String)]) -> Result<(), RequestError> {
        let mut headers = headers.iter();
        headers.try_for_each(|(name, value)| self.set_header(name, value))
    }

    pub(super) fn set_header(&mut self, name: &str, value: &str) -> Result<(), RequestError> {
        let invalid = || RequestError::Header(name.to_owned());
        let value = sensitive(value.trim()).ok_or_else(invalid)?;
        let name = HeaderName::try_from(name).map_err(|_| invalid())?;
        self.headers.insert(name, value);
        Ok(())
    }

    pub(super) fn add_cookie(&mut self, pair: &str) -> Result<(), RequestError> {
        let all = match self.headers.get(COOKIE) {
            Some(others) => format!("{}; {pair}", String::from_utf8_lossy(others.as_bytes())),
            None => pair.to_owned(),
        };
        self.set_header(COOKIE.as_str(), &all)
    }
}

fn check(operation: &Operation, arguments: &Object) -> Result<(), ArgumentError> {
    let params = operation.params.iter();
    let params = params.map(|param| (&*param.argument, param.is_required));
    let body = operation.body.iter().map(|body| (BODY, body.is_required));
    let mut all = params.chain(body);
    let names: Vec<_> = all.clone().map(|(name, _)| name).collect();
    let missing = all.find(|(name, is_required)| *is_required && is_absent(arguments, name));
    let missing = missing.map(|(name, _)| ArgumentError::Missing(name.to_owned()));
    let fault = unknown_argument(arguments, &names).or(missing);
    let missing_field = || {
        let given = Object::open(arguments.raw(BODY)?)?;
        let mut fields = operation.body.as_ref()?.required_fields.iter();
        let field = fields.find(|field| is_absent(&given, field))?;
        Some(ArgumentError::Missing(format!("{BODY}.{field}")))
    };
    refuse(ARGUMENTS, fault.or_else(missing_field))
}

fn is_absent(object: &Object, name: &str) -> bool {
    object.raw(name).is_none_or(|value| value.get() == "null")
}

impl Param {
    /// Its pairs. An exploded object's keys become names in the query or the cookie, so they must
    /// be no other's.
    fn pairs(&self, operation: &Operation, value: &Json) -> Result<Vec<String>, ArgumentError> {
        let (place, argument) = (self.place, &self.argument);
        let pairs = self.style.pairs(&self.name, value);
        let inner = format!("{}[", self.name);
        for pair in &pairs {
            let key = pair.split('=').next().unwrap_or_default();
            let key = percent_decode_str(key).decode_utf8_lossy();
            if key == self.name || key.starts_with(&inner) {
                continue;
            }
            if ARGUMENTS.refuses(!self.takes_object) {
                return Err(ArgumentError::invalid(argument, "cannot be an object"));
            }
            let owns = |it: &Param| it.place == place && it.name == key && !it.takes_object;
            let fills = |grant: &Credential| grant.fills(place, &key);
            let is_taken = operation.params.iter().any(owns) || operation.grants.iter().any(fills);
            if ARGUMENTS.refuses(is_taken) {
                let problem = format!(
                    "cannot have the key `{key}`, which names another parameter or a credential"
                );
                return Err(ArgumentError::invalid(argument, problem));
            }
        }
        Ok(pairs)
    }
}

/// Fills a hole in a path, or gives `None` if the value would make it the path of another
/// operation.
fn fill(path: &str, hole: &str, text: &str) -> Option<String> {
    let segment = |written: &str| {
        let filled = written.replace(hole, text);
        let is_lost = filled != written && matches!(&*filled, "" | "." | "..");
        (!PATH_SEGMENT.refuses(is_lost)).then_some(filled)
    };
    let segments = path.split('/').map(segment);
    Some(segments.collect::<Option<Vec<_>>>()?.join("/"))
}
