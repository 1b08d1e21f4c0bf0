//! A script's `artifact()`, as far as the host that stores it.

use std::path::Path;

use mcpx_wire::Object;

use super::entries::NOT_EMPTY;
use super::requests::{Answer, Thrown, text};
use super::{Artifact, Host, Run, files};

const MEDIA_TYPES: [(&str, &str); 14] = [
    ("csv", "text/csv"),
    ("gif", "image/gif"),
    ("html", "text/html"),
    ("jpeg", "image/jpeg"),
    ("jpg", "image/jpeg"),
    ("json", "application/json"),
    ("md", "text/markdown"),
    ("pdf", "application/pdf"),
    ("png", "image/png"),
    ("svg", "image/svg+xml"),
    ("txt", "text/plain"),
    ("webp", "image/webp"),
    ("xml", "application/xml"),
    ("zip", "application/zip"),
];

impl<H: Host> Run<'_, H> {
    pub(super) async fn store(&self, request: &Object) -> Answer {
        self.admit("storing artifacts", None)?;
        let name = text(request, "name")?;
        let bytes = match request.text("path") {
            Some(path) => files::read(self.plan, &path).await?,
            None => files::content(request)?,
        };
        if NOT_EMPTY.refuses(name.trim().is_empty() || bytes.is_empty()) {
            return Err(Thrown::misuse(
                "an artifact's name and content must not be empty",
            ));
        }
        let media_type = request
            .text("mediaType")
            .unwrap_or_else(|| guess(&name, &bytes).to_owned());
        let artifact = Artifact {
            name,
            bytes,
            media_type,
        };
        Ok(self.host.artifact(artifact).await?)
    }
}

fn guess(name: &str, bytes: &[u8]) -> &'static str {
    let extension = Path::new(name).extension().unwrap_or_default();
    let mut known = MEDIA_TYPES.iter();
    match known.find(|(it, _)| extension.eq_ignore_ascii_case(it)) {
        Some((_, media_type)) => media_type,
        None if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() => "text/plain",
        None => "application/octet-stream",
    }
}
