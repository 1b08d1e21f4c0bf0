//! A script's `artifact()`, as far as the host that stores it.

use mcpx_api::MAX_ARTIFACT_BYTES;
use mcpx_wire::Object;

use super::entries::{NOT_EMPTY, TRANSFER_LIMIT};
use super::requests::{Answer, Thrown, text};
use super::{Artifact, Host, Run, files};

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
        if TRANSFER_LIMIT.refuses(bytes.len() > MAX_ARTIFACT_BYTES) {
            let limit = MAX_ARTIFACT_BYTES >> 20;
            let cause = format!("an artifact holds at most {limit} MiB");
            return Err(Thrown::new("RangeError", cause));
        }
        let artifact = Artifact {
            name,
            bytes,
            media_type: request.text("mimeType"),
        };
        Ok(self.host.artifact(artifact).await?)
    }
}
