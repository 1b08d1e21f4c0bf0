//! A script's `artifact()`, as far as the host that stores it.

use mcpx_wire::Object;

use super::entries::NOT_EMPTY;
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
        let artifact = Artifact {
            name,
            bytes,
            media_type: request.text("mimeType"),
        };
        Ok(self.host.artifact(artifact).await?)
    }
}
