//! Reads one operation: how to make its request, and how to describe it as a tool.

use std::collections::HashSet;

use mcpx_config::Api;
use mcpx_wire::value::{items, members, one_or_more, text};
use mcpx_wire::{Object, to_json};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::body::{Body, FORM, Field, Format, JSON, MULTIPART};
use super::catalog::Names;
use super::document::Document;
use super::error::{OperationError, Result};
use super::schema::{self, Schemas, ToolSchema};
use super::security::{self, Credential};
use super::style::{Location, Style};
use crate::tool::input_schema;

pub(super) const BODY: &str = "body";
/// The request's own framing, which no argument may set.
const OWN_HEADERS: [&str; 6] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
];

/// The longest name of an argument that the APIs of models take.
const MAX_ARGUMENT_BYTES: usize = 64;
/// What a mended name may take, which leaves room for a location before it and a number after.
const MAX_STEM_BYTES: usize = 48;

/// How many unions, one inside another, are searched for an object.
const MAX_UNIONS: usize = 3;

pub(super) struct Operation {
    pub(super) name: String,
    pub(super) method: Method,
    pub(super) base: Option<Url>,
    pub(super) path: String,
    pub(super) params: Vec<Param>,
    pub(super) body: Option<Body>,
    pub(super) accept: Option<String>,
    pub(super) grants: Vec<Credential>,
}

pub(super) struct Param {
    pub(super) name: String,
    /// Its name among the tool's arguments, which differs if another has that or a model would refuse it.
    pub(super) argument: String,
    pub(super) place: Location,
    pub(super) style: Style,
    pub(super) is_required: bool,
    pub(super) takes_object: bool,
}

/// An operation as the document has it.
pub(super) struct SpecOperation<'a> {
    pub(super) name: String,
    pub(super) method: &'static str,
    pub(super) path: &'a str,
    pub(super) item: &'a Value,
    pub(super) operation: &'a Value,
}

pub(super) struct Reader<'a> {
    pub(super) document: &'a Document,
    pub(super) config: &'a Api,
    pub(super) inputs: Schemas<'a>,
    pub(super) outputs: Schemas<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn read(&mut self, written: &SpecOperation<'a>) -> Result<(Operation, Object)> {
        let (document, config, described) = (self.document, self.config, written.operation);
        let mut grants = security::grants(document, described, config);
        // Some documents tell operations on one path apart by a fragment.
        let path = written.path.split('#').next().unwrap_or_default();
        let rests = path.split('{').skip(1);
        let holes = Vec::from_iter(rests.filter_map(|rest| Some(rest.split_once('}')?.0)));
        let listed = parameters(document, written)?;
        let mut wanted = Vec::<(&str, Location, &Value)>::new();
        for &parameter in &listed {
            let (name, place) = (text(&parameter["name"]), text(&parameter["in"]));
            let is_supplied = |place: Location| {
                let is_own =
                    |header: &str| place == Location::Header && header.eq_ignore_ascii_case(name);
                config.headers.iter().any(|header| is_own(&header.0))
                    || OWN_HEADERS.into_iter().any(is_own)
                    || grants.iter().any(|grant| grant.fills(place, name))
            };
            match Location::named(place) {
                None if is_in_body(parameter) => {}
                None => return Err(OperationError::UnplacedParameter(name.to_owned())),
                Some(_) if name.is_empty() => return Err(OperationError::NamelessParameter),
                Some(Location::Path) if !holes.contains(&name) => {}
                Some(place) if is_supplied(place) => {}
                Some(place) => wanted.push((name, place, parameter)),
            }
        }
        for hole in holes {
            let fills = |&(name, place, _): &(&str, _, _)| (name, place) == (hole, Location::Path);
            if !wanted.iter().any(fills) {
                wanted.push((hole, Location::Path, &Value::Null));
            }
        }
        wanted.sort_by_key(|(_, place, _)| *place != Location::Path);

        let mut taken = Names::default();
        if !described["requestBody"].is_null() || listed.iter().any(|param| is_in_body(param)) {
            taken.take(BODY);
        }
        let (mut builder, mut properties, mut params) =
            (self.inputs.builder(), Object::new(), Vec::new());
        // First, so that no mended name displaces one that is fit as it is.
        let keeps = |&(name, ..): &(&str, _, _)| is_argument_name(name) && taken.take(name);
        let kept: Vec<_> = wanted.iter().map(keeps).collect();
        for ((name, place, parameter), is_kept) in wanted.into_iter().zip(kept) {
            let argument = match mended(name) {
                _ if is_kept => name.to_owned(),
                stem if taken.take(&stem) => stem,
                stem => taken.unique(&format!("{}_{stem}", place.name())),
            };
            let mut schema = parameter_schema(&mut builder, parameter);
            if !is_argument_name(name) {
                let about = schema.text("description").unwrap_or_default();
                let noted = format!("{about} Sent as `{name}`.");
                schema.set("description", noted.trim_start());
            }
            properties.set(&argument, &schema);
            params.push(Param {
                name: name.to_owned(),
                argument,
                place,
                style: Style::of(parameter, place, document.is_swagger),
                is_required: place == Location::Path || parameter["required"] == true,
                takes_object: takes_object(document, &parameter["schema"]),
            });
        }
        let body = match described.get("requestBody").filter(|body| !body.is_null()) {
            Some(body) => request_body(document, body, &mut builder)?,
            None => swagger_body(document, described, &listed, &mut builder),
        };
        let required = params.iter().filter(|param| param.is_required);
        let mut required: Vec<_> = required.map(|param| &*param.argument).collect();
        if let Some((body, schema)) = &body {
            properties.set(BODY, schema);
            required.extend(body.is_required.then_some(BODY));
        }
        let input = builder.finish(input_schema(&properties, &required));
        let (accept, output) = self.responses(described);
        let base = match &config.base_url {
            Some(url) => Url::parse(url).ok(),
            None => document.base_url(written.item, described),
        };
        if let Some(server) = &base {
            grants
                .iter_mut()
                .for_each(|grant| grant.resolve_against(server));
        }
        let method = written.method.to_ascii_uppercase().parse();
        let operation = Operation {
            name: written.name.clone(),
            method: method.expect("it is one of ours"),
            base,
            path: path.to_owned(),
            params,
            body: body.map(|(body, _)| body),
            accept,
            grants,
        };
        Ok((operation, tool(written, &input, output)))
    }

    /// The JSON media type to ask for, and the schema of a success if each has one.
    fn responses(&mut self, described: &'a Value) -> (Option<String>, Option<Object>) {
        let document = self.document;
        let all = || members(&described["responses"]);
        let mut successes: Vec<_> = all().filter(|(code, _)| code.starts_with('2')).collect();
        if successes.is_empty() {
            successes.extend(all().filter(|(code, _)| *code == "default"));
        }
        let json_of = |response: &'a Value| {
            let response = document.resolve(response).ok()?;
            let media = match document.is_swagger {
                true => Format::best(inherited(document, described, "produces")).unwrap_or(JSON),
                false => Format::best(members(&response["content"]).map(|entry| &**entry.0))?,
            };
            let schema = response.get("schema");
            let schema = schema.unwrap_or(&response["content"][media]["schema"]);
            (Format::of(media) == Format::Json).then_some((media, schema))
        };
        let found: Vec<_> = successes.iter().map(|(_, body)| json_of(body)).collect();
        let accept = found.iter().flatten().next().map(|json| json.0.to_owned());
        let is_typed = |typed: &&Value| typed.is_object() && !schema::is_binary(typed);
        let typed = |json: &Option<(_, &'a Value)>| Some(json.as_ref()?.1).filter(is_typed);
        let schemas: Option<Vec<_>> = found.iter().map(typed).collect();
        let mut schemas = schemas.unwrap_or_default();
        schemas.dedup();
        let mut builder = self.outputs.builder();
        let mut each: Vec<_> = schemas.iter().map(|one| builder.inline(one)).collect();
        let root = match each.len() {
            0 | 1 => each.pop(),
            _ => Some(Object::new().with("anyOf", &each)),
        };
        (accept, root.map(|root| builder.finish(root)))
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

/// Whether the APIs of models take a name for an argument. One other name fails a whole request.
fn is_argument_name(name: &str) -> bool {
    (1..=MAX_ARGUMENT_BYTES).contains(&name.len()) && name.chars().all(is_name_character)
}

/// The nearest name that they take: `page_size` for `page[size]`, and `sent_lt` for `sent<`.
fn mended(name: &str) -> String {
    let spelt = name.replace('<', " lt ").replace('>', " gt ");
    let words = spelt.split(|character| !is_name_character(character));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    match words.is_empty() {
        true => "parameter".to_owned(),
        false => format!("{:.MAX_STEM_BYTES$}", words.join("_")),
    }
}

fn tool(written: &SpecOperation<'_>, input: &Object, output: Option<Object>) -> Object {
    let (described, method) = (written.operation, written.method);
    let route = format!("{} {}", method.to_ascii_uppercase(), written.path);
    let is_deprecated = described["deprecated"] == true;
    let warning = if is_deprecated { "Deprecated." } else { "" };
    let (summary, more) = (text(&described["summary"]), text(&described["description"]));
    let mut paragraphs = vec![summary.trim(), more.trim(), warning, &route];
    paragraphs.dedup();
    paragraphs.retain(|text| !text.is_empty());
    let hints = match method {
        _ if Api::READ_METHODS.contains(&method) => json!({ "readOnlyHint": true }),
        "put" => json!({ "readOnlyHint": false, "idempotentHint": true }),
        "delete" => {
            json!({ "readOnlyHint": false, "idempotentHint": true, "destructiveHint": true })
        }
        _ => json!({ "readOnlyHint": false }),
    };
    let mut tool = Object::new()
        .with("name", &written.name)
        .with("description", &paragraphs.join("\n\n"))
        .with("inputSchema", input);
    if let Some(output) = output {
        tool.set("outputSchema", &output);
    }
    tool.with("annotations", &hints)
}

/// An operation's parameters. Its own replace those of its path.
fn parameters<'a>(document: &'a Document, written: &SpecOperation<'a>) -> Result<Vec<&'a Value>> {
    let owners = [written.item, written.operation].into_iter();
    let listed = owners.flat_map(|owner| items(&owner["parameters"]));
    let resolved = listed.map(|parameter| document.resolve(parameter));
    let mut all = resolved.collect::<Result<Vec<_>>>()?;
    let mut later = HashSet::new();
    all.reverse();
    all.retain(|param| later.insert((text(&param["name"]), text(&param["in"]))));
    all.reverse();
    Ok(all)
}

fn takes_object(document: &Document, schema: &Value) -> bool {
    let is_object = |schema: &&Value| {
        one_or_more(&schema["type"]).contains(&"object".into())
            || schema["properties"].is_object()
            || schema["additionalProperties"].is_object()
    };
    let (mut level, mut seen) = (vec![schema], HashSet::new());
    for _ in 0..=MAX_UNIONS {
        for part in &mut level {
            *part = document.resolve(part).unwrap_or(part);
        }
        level.retain(|part| seen.insert(std::ptr::from_ref(*part)));
        if level.iter().any(is_object) {
            return true;
        }
        level = level.into_iter().flat_map(schema::united).collect();
    }
    false
}

fn is_in_body(parameter: &Value) -> bool {
    matches!(text(&parameter["in"]), "body" | "formData")
}

/// A parameter's schema. In Swagger 2, a parameter is its own schema.
fn parameter_schema<'a>(builder: &mut ToolSchema<'_, 'a>, parameter: &'a Value) -> Object {
    if parameter.is_null() {
        return Object::new().with("type", &["string", "number"]);
    }
    let in_content = members(&parameter["content"]).next();
    let in_content = in_content.map(|(_, media)| &media["schema"]);
    let schema = parameter.get("schema").or(in_content);
    described_by(parameter, builder.inline(schema.unwrap_or(parameter)))
}

fn described_by(owner: &Value, schema: Object) -> Object {
    match text(&owner["description"]) {
        "" => schema,
        description => schema.with("description", description),
    }
}

/// A list of media types, from the operation or else the document.
fn inherited<'a>(document: &'a Document, operation: &'a Value, key: &str) -> Vec<&'a str> {
    let listed = operation.get(key).unwrap_or(&document.root[key]);
    items(listed).map(text).collect()
}

fn file_schema() -> Object {
    Object::open(&to_json(&schema::file())).unwrap_or_default()
}

fn request_body<'a>(
    document: &'a Document,
    written: &'a Value,
    builder: &mut ToolSchema<'_, 'a>,
) -> Result<Option<(Body, Object)>> {
    let written = document.resolve(written)?;
    let Some(media) = Format::best(members(&written["content"]).map(|entry| &**entry.0)) else {
        return Ok(None);
    };
    let content = &written["content"][media];
    let is_bytes = media.contains('*') && schema::is_binary(&content["schema"]);
    let media = if is_bytes { "application/*" } else { media };
    let mut body = Body::new(media, written["required"] == true);
    if matches!(body.format, Format::Form | Format::Multipart) {
        body.add_fields(document, content);
    }
    let schema = match body.format {
        Format::Other => file_schema(),
        _ => builder.inline(&content["schema"]),
    };
    Ok(Some((body, described_by(written, schema))))
}

fn swagger_body<'a>(
    document: &'a Document,
    operation: &'a Value,
    listed: &[&'a Value],
    builder: &mut ToolSchema<'_, 'a>,
) -> Option<(Body, Object)> {
    let consumes = inherited(document, operation, "consumes");
    if let Some(&whole) = listed.iter().find(|param| param["in"] == "body") {
        let media = Format::best(consumes).unwrap_or(JSON);
        let body = Body::new(media, whole["required"] == true);
        let schema = match body.format {
            Format::Other => described_by(whole, file_schema()),
            _ => parameter_schema(builder, whole),
        };
        return Some((body, schema));
    }
    let mut fields = listed.to_vec();
    fields.retain(|param| is_in_body(param));
    let required = fields.iter().filter(|field| field["required"] == true);
    let required: Vec<_> = required.map(|field| text(&field["name"])).collect();
    let takes = |format| consumes.iter().any(|media| Format::of(media) == format);
    let is_multipart = fields.iter().any(|field| schema::is_binary(field))
        || (takes(Format::Multipart) && !takes(Format::Form));
    let media = if is_multipart { MULTIPART } else { FORM };
    let mut body = Body::new(media, !required.is_empty());
    body.required_fields = required.iter().map(|&name| name.to_owned()).collect();
    let mut properties = Object::new();
    for &field in &fields {
        let name = text(&field["name"]);
        let form_field = Field::of(document, field, field);
        body.fields.insert(name.to_owned(), form_field);
        properties.set(name, &parameter_schema(builder, field));
    }
    (!fields.is_empty()).then(|| (body, input_schema(&properties, &required)))
}
