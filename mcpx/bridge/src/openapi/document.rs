//! An OpenAPI 3 or Swagger 2 document: its references, and where its API is.

use mcpx_wire::value::{items, members, text};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde_json::Value;

use super::error::{FileError, OperationError};

/// The limit on a chain of references. A longer one is taken for a circle.
const MAX_HOPS: usize = 32;
/// The limit on a server's URL. A default that names other variables could double a URL at each of
/// them.
const MAX_URL_BYTES: usize = 8 << 10;

pub(super) struct Document {
    pub(super) root: Value,
    pub(super) is_swagger: bool,
    pub(super) warnings: Vec<String>,
    url: Url,
}

/// A string's or a number's text. YAML makes a number of a version or a port that has no quotes.
fn scalar_text(value: &Value) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        _ => text(value).to_owned(),
    }
}

/// A server's URL. A variable that would make it too long stays as it is written.
fn with_defaults(server: &Value) -> String {
    let mut url = text(&server["url"]).to_owned();
    for (name, variable) in members(&server["variables"]) {
        let (hole, default) = (format!("{{{name}}}"), scalar_text(&variable["default"]));
        if url.len() <= MAX_URL_BYTES
            && url.len() + url.matches(&hole).count() * default.len() <= MAX_URL_BYTES
        {
            url = url.replace(&hole, &default);
        }
    }
    url
}

impl Document {
    pub(super) fn new(root: Value, url: Url, warnings: Vec<String>) -> Result<Self, FileError> {
        let version = scalar_text(&root["openapi"]) + &scalar_text(&root["swagger"]);
        let is_swagger = match version.split('.').next() {
            Some("3") => false,
            Some("2") => true,
            Some("") => return Err(FileError::NoVersion),
            _ => return Err(FileError::Version(version)),
        };
        if !root["paths"].is_object() {
            return Err(FileError::NoPaths);
        }
        Ok(Self {
            root,
            is_swagger,
            warnings,
            url,
        })
    }

    pub(super) fn target(&self, reference: &str) -> Option<&Value> {
        let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
        let target = self.root.pointer(&pointer)?;
        (!target.is_null()).then_some(target)
    }

    /// What a value stands for, if it is a reference, and else itself.
    pub(super) fn resolve<'a>(&'a self, start: &'a Value) -> Result<&'a Value, OperationError> {
        let mut value = start;
        for _ in 0..=MAX_HOPS {
            let Some(reference) = value["$ref"].as_str() else {
                return Ok(value);
            };
            let nowhere = || OperationError::Dangling(reference.to_owned());
            value = self.target(reference).ok_or_else(nowhere)?;
        }
        Err(OperationError::Circle(start["$ref"].clone(), MAX_HOPS))
    }

    pub(super) fn schemes(&self) -> &Value {
        match self.is_swagger {
            true => &self.root["securityDefinitions"],
            false => &self.root["components"]["securitySchemes"],
        }
    }

    /// An operation's base URL, or `None` if the spec names no host, and was not fetched from one.
    pub(super) fn base_url(&self, path_item: &Value, operation: &Value) -> Option<Url> {
        let written = match self.is_swagger {
            true => self.swagger_base(),
            false => {
                let servers = [operation, path_item, &self.root].map(|owner| &owner["servers"][0]);
                let server = servers.into_iter().find(|server| server.is_object());
                server.map_or("/".to_owned(), with_defaults)
            }
        };
        let relative = if written.is_empty() { "/" } else { &written };
        let url = self.url.join(relative).ok()?;
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    fn swagger_base(&self) -> String {
        let path = text(&self.root["basePath"]).trim_start_matches('/');
        let offers = |scheme: &str| items(&self.root["schemes"]).any(|own| own == scheme);
        let is_plain = !offers("https") && (offers("http") || self.url.scheme() == "http");
        match text(&self.root["host"]) {
            "" => format!("/{path}"),
            host if is_plain => format!("http://{host}/{path}"),
            host => format!("https://{host}/{path}"),
        }
    }
}
