//! Reads a spec from its file or URL, together with the files that it refers to.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use mcpx_config::{Api, Watched, yaml};
use reqwest::{Method, Url};
use serde_json::Value;
use tokio::task::spawn_blocking;

use super::document::Document;
use super::error::{FileError, RequestError, SpecError};
use super::request::Request;
use super::security::Credential;
use super::{SIZE_LIMIT, SPEC_ORIGIN, exchange};

/// The limit on a spec with all its files.
const MAX_SPEC_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 4096;
/// The member of the spec that is given the other files, so that every reference is a pointer.
const FILES_KEY: &str = "x-mcpx-files";

pub(super) async fn load(config: &Api, referred: &mut Watched) -> Result<Document, SpecError> {
    let url = Url::from_file_path(&config.spec).or_else(|()| Url::parse(&config.spec))?;
    let unusable = |source| SpecError::File(shown(&url), source);
    let mut room = MAX_SPEC_BYTES;
    let mut root = read(&url, config, &mut room).await.map_err(unusable)?;
    let mut places = vec![url.clone()];
    point_inward(&mut root, 0, &mut places);
    let (mut files, mut warnings) = (vec![Value::Null], Vec::new());
    while let Some(place) = places.get(files.len()).cloned() {
        if let Some(path) = path_of(&place) {
            referred.add(&path);
        }
        let file = match files.len() {
            MAX_FILES => Err(FileError::TooMany(MAX_FILES)),
            _ => read(&place, config, &mut room).await,
        };
        let mut file = file.unwrap_or_else(|cause| {
            let place = shown(&place);
            warnings.push(format!("its spec refers to {place}, which {cause}"));
            Value::Null
        });
        point_inward(&mut file, files.len(), &mut places);
        files.push(file);
    }
    if let Some(members) = root.as_object_mut() {
        members.insert(FILES_KEY.to_owned(), files.into());
    }
    Document::new(root, url.clone(), warnings).map_err(unusable)
}

fn path_of(url: &Url) -> Option<PathBuf> {
    url.to_file_path().ok().filter(|_| url.scheme() == "file")
}

/// A file's path or origin, for messages. The rest of a URL may be a credential.
fn shown(url: &Url) -> String {
    match path_of(url) {
        Some(path) => path.display().to_string(),
        None => format!("at {}", url.origin().ascii_serialization()),
    }
}

async fn read(url: &Url, config: &Api, room: &mut usize) -> Result<Value, FileError> {
    let limit = *room;
    let bytes = match path_of(url) {
        Some(path) => spawn_blocking(move || read_file(&path, limit)).await??,
        None => fetch(url, config, limit).await?,
    };
    *room = room.saturating_sub(bytes.len());
    spawn_blocking(move || parse(&String::from_utf8_lossy(&bytes))).await?
}

#[expect(clippy::disallowed_methods, reason = "it runs in `spawn_blocking`")]
fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    let mut file = File::open(path)?.take(limit as u64 + 1);
    file.read_to_end(&mut bytes)?;
    if SIZE_LIMIT.refuses(bytes.len() > limit) {
        return Err(RequestError::TooLarge(MAX_SPEC_BYTES).into());
    }
    Ok(bytes)
}

/// Downloads a file of the spec. The API's credentials go along only if the spec is on the API's
/// own origin.
async fn fetch(url: &Url, config: &Api, limit: usize) -> Result<Vec<u8>, RequestError> {
    let base = config.base_url.as_deref().map(Url::parse);
    let base = base.and_then(Result::ok);
    let mut request = Request::new(Method::GET, url.clone());
    if !SPEC_ORIGIN.refuses(base.is_none_or(|base| base.origin() != url.origin())) {
        request.set_headers(&config.headers)?;
        let unnamed = config.credentials.iter().filter(|entry| entry.0.is_none());
        for credential in unnamed.filter_map(|(_, auth)| Credential::for_server(auth)) {
            credential.place(&mut request)?;
        }
    }
    let response = exchange::send(request).await?;
    if !response.status().is_success() {
        return Err(RequestError::Status(response.status(), String::new()));
    }
    exchange::read(response, limit).await
}

fn parse(text: &str) -> Result<Value, FileError> {
    let text = mcpx_wire::strip_bom(text);
    if text.trim_start().starts_with('{') {
        let as_yaml = |error| yaml::parse(text).map_err(|_| FileError::Json(error));
        return serde_json::from_str(text).or_else(as_yaml);
    }
    Ok(yaml::parse(text)?)
}

/// Rewrites the references in the file `places[own]`, and adds each new file to `places`.
fn point_inward(value: &mut Value, own: usize, places: &mut Vec<Url>) {
    for item in value.as_array_mut().into_iter().flatten() {
        point_inward(item, own, places);
    }
    for (key, member) in value.as_object_mut().into_iter().flatten() {
        match member {
            Value::String(reference) if key == "$ref" => {
                if let Some(pointer) = pointer_for(reference, own, places) {
                    *reference = pointer;
                }
            }
            _ => point_inward(member, own, places),
        }
    }
}

/// The pointer that replaces a reference. A spec from the network reaches no file and no other
/// origin, and a file reaches no network.
fn pointer_for(reference: &str, own: usize, places: &mut Vec<Url>) -> Option<String> {
    let (file, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let mut index = own;
    if !file.is_empty() {
        let (place, spec) = (places[own].join(file).ok()?, &places[0]);
        let is_local = path_of(&place).is_some() && path_of(spec).is_some();
        if SPEC_ORIGIN.refuses(!is_local && place.origin() != spec.origin()) {
            return None;
        }
        let known = places.iter().position(|known| *known == place);
        index = known.unwrap_or(places.len());
        if index == places.len() {
            (index <= MAX_FILES).then(|| places.push(place))?;
        }
    }
    Some(match index {
        0 => format!("#{fragment}"),
        _ => format!("#/{FILES_KEY}/{index}{fragment}"),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::parse;

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn yaml_reads_as_its_json_whatever_its_line_ends(mark in "\u{feff}?", end in r"(\r?\n){1,3}") {
            let lines = ["a: &a {x: 1, y: 2}", "200:", "  <<: *a", "  y: 100000000000000000000"];
            let expected = json!({"a": {"x": 1, "y": 2}, "200": {"x": 1, "y": 1e20}});
            prop_assert_eq!(parse(&(mark + &lines.join(&end))).unwrap(), expected);
        }
    }
}
