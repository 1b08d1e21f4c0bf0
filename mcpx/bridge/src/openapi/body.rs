//! The body of a request: which media type an operation gets, and how a value is written in it.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_wire::value::{members, text};
use mcpx_wire::{Json, Object};
use reqwest::multipart::{Form, Part};
use serde_json::Value;
use serde_json::value::RawValue;

use super::document::Document;
use super::schema::{is_binary, united};
use super::style::{Location, Style, parts, plain};
use crate::tool::ArgumentError;

pub(super) const JSON: &str = "application/json";
pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";

/// The kinds of body, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Json,
    Form,
    Multipart,
    Other,
}

impl Format {
    pub(super) fn of(media: &str) -> Self {
        let essence = media.split(';').next().unwrap_or_default();
        match &*essence.trim().to_ascii_lowercase() {
            FORM => Self::Form,
            MULTIPART => Self::Multipart,
            "*/*" => Self::Json,
            other if other.ends_with("/json") || other.ends_with("+json") => Self::Json,
            _ => Self::Other,
        }
    }

    pub(super) fn best<'a>(offered: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let offered = offered.into_iter();
        offered.min_by_key(|media| (Self::of(media), *media != JSON))
    }
}

pub(super) struct Body {
    pub(super) is_required: bool,
    /// Swagger 2's required `formData` parameters.
    pub(super) required_fields: Vec<String>,
    pub(super) format: Format,
    media: String,
    pub(super) fields: HashMap<String, Field>,
}

pub(super) struct Field {
    style: Option<Style>,
    media: Option<String>,
    is_file: bool,
}

impl Field {
    pub(super) fn of(document: &Document, schema: &Value, encoding: &Value) -> Self {
        let schema = document.resolve(schema).unwrap_or(schema);
        let style = Style::of(encoding, Location::Query, document.is_swagger);
        let media = text(&encoding["contentType"]).split(',').next();
        let media = media.filter(|media| !media.is_empty() && !media.contains('*'));
        Self {
            style: encoding.is_object().then_some(style),
            media: media.map(str::to_owned),
            is_file: is_binary(schema) || document.resolve(&schema["items"]).is_ok_and(is_binary),
        }
    }
}

pub(super) enum Payload {
    Bytes(String, Vec<u8>),
    Parts(Form),
}

impl Body {
    pub(super) fn new(media: &str, is_required: bool) -> Self {
        let format = Format::of(media);
        let media = match format {
            Format::Json if media.contains('*') => JSON,
            _ if media.contains('*') => BYTES,
            _ => media,
        };
        Self {
            is_required,
            required_fields: Vec::new(),
            format,
            media: media.to_owned(),
            fields: HashMap::new(),
        }
    }

    /// Takes in the fields of a form, from an OpenAPI 3 media type.
    pub(super) fn add_fields(&mut self, document: &Document, described: &Value) {
        let Ok(schema) = document.resolve(&described["schema"]) else {
            return;
        };
        let parts = united(schema).filter_map(|part| document.resolve(part).ok());
        let properties = parts.chain([schema]).map(|part| &part["properties"]);
        for (name, field) in properties.flat_map(members) {
            let field = Field::of(document, field, &described["encoding"][name]);
            self.fields.insert(name.clone(), field);
        }
    }

    pub(super) fn write(&self, value: &RawValue) -> Result<Payload, ArgumentError> {
        let whole = |bytes: Vec<u8>| Ok(Payload::Bytes(self.media.clone(), bytes));
        match self.format {
            Format::Json => whole(value.get().into()),
            Format::Form => {
                let pairs = given_fields(value)?.flat_map(|(name, value)| {
                    // With no `encoding`, an object goes as JSON and an array as repeated fields.
                    let is_object = value.get().starts_with('{');
                    let usual = serde_json::json!({ "contentType": is_object.then_some(JSON) });
                    let style = self.fields.get(&name).and_then(|field| field.style);
                    let style = style.unwrap_or(Style::of(&usual, Location::Query, false));
                    style.pairs(&name, &value)
                });
                whole(Vec::from_iter(pairs).join("&").into())
            }
            Format::Multipart => self.multipart(value).map(Payload::Parts),
            Format::Other => {
                let file = File::given("body", value)?;
                let media = file.media.unwrap_or_else(|| self.media.clone());
                Ok(Payload::Bytes(media, file.bytes))
            }
        }
    }

    fn multipart(&self, value: &RawValue) -> Result<Form, ArgumentError> {
        let mut form = Form::new();
        for (name, value) in given_fields(value)? {
            let field = self.fields.get(&name);
            let declared = field.and_then(|field| field.media.clone());
            let is_json = declared.as_deref().map(Format::of) == Some(Format::Json);
            let items = serde_json::from_str::<Vec<Json>>(value.get()).ok();
            for item in items.filter(|_| !is_json).unwrap_or(vec![value]) {
                let (mut part, media) = if field.is_some_and(|field| field.is_file) {
                    let file = File::given(&format!("body.{name}"), &item)?;
                    let part = Part::bytes(file.bytes).file_name(file.name.unwrap_or(name.clone()));
                    let usual = declared.as_deref().unwrap_or(BYTES);
                    (part, file.media.or(Some(usual.to_owned())))
                } else {
                    let usual = item.get().starts_with('{').then(|| JSON.to_owned());
                    (Part::text(plain(&item)), declared.clone().or(usual))
                };
                if let Some(media) = media {
                    let invalid = |_| ArgumentError::MediaType(name.clone(), media.clone());
                    part = part.mime_str(&media).map_err(invalid)?;
                }
                form = form.part(name.clone(), part);
            }
        }
        Ok(form)
    }
}

/// The fields of a form that a call gives, less any null.
fn given_fields(body: &RawValue) -> Result<impl Iterator<Item = (String, Json)>, ArgumentError> {
    let members = parts(body).filter(|_| body.get().starts_with('{'));
    let problem = "must be an object, with the form's fields";
    let members = members.ok_or_else(|| ArgumentError::invalid("body", problem))?;
    let named = |(name, value): (Option<String>, Json)| Some((name?, value));
    Ok(members.into_iter().filter_map(named))
}

/// A file to upload. Its contents come in the call: a caller never names a file of the daemon's.
struct File {
    name: Option<String>,
    media: Option<String>,
    bytes: Vec<u8>,
}

impl File {
    fn given(argument: &str, value: &RawValue) -> Result<Self, ArgumentError> {
        let object = Object::open(value).unwrap_or_default();
        let bytes = match (object.text("text"), object.text("base64")) {
            _ if value.get().starts_with('"') => plain(value).into_bytes(),
            (Some(text), None) => text.into_bytes(),
            (None, Some(coded)) => {
                let decoded = BASE64_STANDARD.decode(coded.replace(['\r', '\n'], ""));
                let name = format!("{argument}.base64");
                let invalid = |why| ArgumentError::invalid(&name, format!("is not base64: {why}"));
                decoded.map_err(invalid)?
            }
            _ => {
                let problem = "must be a string, or an object with either `text` or `base64`";
                return Err(ArgumentError::invalid(argument, problem));
            }
        };
        Ok(Self {
            name: object.text("filename"),
            media: object.text("contentType"),
            bytes,
        })
    }
}
