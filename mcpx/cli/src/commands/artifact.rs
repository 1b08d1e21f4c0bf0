//! `artifact`: lists, gets, stores and deletes the files that the daemon keeps for scripts.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{MAX_ARTIFACT_BYTES, NewArtifact, Nothing, ops};
use serde_json::json;

use super::App;
use crate::error::{Error, Result};
use crate::tree::Artifact;
use crate::{input, output};

impl App {
    pub(super) fn artifact(&self, command: Artifact) -> Result {
        match command {
            Artifact::List => {
                let all = self.send::<ops::ListArtifacts>(&Nothing {})?.artifacts;
                self.list(&all, "No artifacts.", |artifact| {
                    let size = output::count(artifact.size as usize, "byte");
                    let (id, created) = (&artifact.id, &output::local_time(&artifact.created_at));
                    [id, created, &size, &artifact.mime_type, &artifact.name].map(String::clone)
                })
            }
            Artifact::Get { id, output } => self.get_artifact(&id, output.as_deref()),
            Artifact::Put { file, name } => self.put_artifact(&file, name),
            Artifact::Delete { id } => {
                let deleted = self.send_at::<ops::DeleteArtifact>(&[&id], &Nothing {})?;
                let text = output::inert(&format!("Deleted {}.", deleted.name));
                self.show(&deleted, |_| text)
            }
        }
    }

    fn get_artifact(&self, id: &str, file: Option<&Path>) -> Result {
        let client = self.context.connect()?;
        let response = client.stream::<ops::GetArtifact>(&[id], &Nothing {})?;
        let bytes = response.bytes()?;
        match file {
            Some(file) => {
                let action = format!("write {}", file.display());
                fs::write(file, &bytes).map_err(Error::cannot(&action))?;
                let written = json!({ "file": file.to_string_lossy(), "size": bytes.len() });
                self.show(&written, |_| String::new())
            }
            None if self.is_json => {
                output::print_json(&json!({ "base64": BASE64_STANDARD.encode(bytes) }))
            }
            None => output::write(&bytes),
        }
    }

    fn put_artifact(&self, file: &Path, name: Option<String>) -> Result {
        let action = format!("read {}", file.display());
        let read = |source: &mut dyn Read| input::read_up_to(source, MAX_ARTIFACT_BYTES);
        let (bytes, own_name) = match file.to_str() {
            Some("-") => (read(&mut io::stdin()), Some("stdin".as_ref())),
            _ => (
                File::open(file).and_then(|mut opened| read(&mut opened)),
                file.file_name(),
            ),
        };
        let Some(bytes) = bytes.map_err(Error::cannot(&action))? else {
            let limit = MAX_ARTIFACT_BYTES >> 20;
            let message = format!("cannot {action}: it is over {limit} MiB");
            return Err(Error::usage(message));
        };
        let stored = self.send::<ops::AddArtifact>(&NewArtifact {
            name: name.unwrap_or_else(|| own_name.unwrap_or_default().display().to_string()),
            base64: Some(BASE64_STANDARD.encode(bytes)),
            ..NewArtifact::default()
        })?;
        self.show(&stored, |stored| stored.id.clone())
    }
}
