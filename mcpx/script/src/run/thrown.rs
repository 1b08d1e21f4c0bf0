//! The errors that a script's requests throw in it.

use std::error::Error;

use mcpx_wire::{Json, Object};
use serde::Serialize;

/// An error for the script: its class, its message, and its other properties.
#[derive(Debug, Serialize)]
pub(super) struct Thrown {
    name: &'static str,
    message: String,
    #[serde(flatten)]
    more: Object,
}

pub(super) type Answer<T = Json> = Result<T, Thrown>;

impl Thrown {
    pub(super) fn new(name: &'static str, message: impl ToString) -> Self {
        Self {
            name,
            message: message.to_string(),
            more: Object::new(),
        }
    }

    /// A plain `Error`, from any failure or message.
    pub(super) fn error(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::new("Error", cause.into())
    }

    pub(super) fn type_error(message: impl ToString) -> Self {
        Self::new("TypeError", message)
    }

    pub(super) fn denied(message: impl ToString) -> Self {
        Self::new("PermissionDenied", message).with("code", "EACCES")
    }

    pub(super) fn size(&self) -> usize {
        self.message.len() + self.more.size()
    }

    pub(super) fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.more.set(key, value);
        self
    }
}

/// A member of a request that must be a string.
pub(super) fn text(request: &Object, key: &str) -> Answer<String> {
    let missing = || Thrown::type_error(format!("the {key} must be a string"));
    request.text(key).ok_or_else(missing)
}
