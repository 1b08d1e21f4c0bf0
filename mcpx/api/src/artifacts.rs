//! Files that scripts make, kept apart from their results.

const SCHEME: &str = "mcpx-artifact://";

/// In base64, this leaves room in a message for the rest.
pub const MAX_ARTIFACT_BYTES: usize = 47 << 20;

/// `mcpx-artifact://<id>`.
pub fn artifact_uri(id: &str) -> String {
    format!("{SCHEME}{id}")
}

/// The id in an artifact's URI.
pub fn artifact_id(uri: &str) -> Option<&str> {
    uri.strip_prefix(SCHEME)
}

shapes! {
    /// Give `text` or `base64`.
    #[serde(deny_unknown_fields)]
    pub struct NewArtifact {
        /// As of a file, with no directory.
        pub name: String,
        /// Without it, the name's extension decides.
        pub mime_type: Option<String>,
        /// The content, as text.
        pub text: Option<String>,
        /// The content in base64, in place of `text`.
        pub base64: Option<String>,
    }

    pub struct Artifact {
        pub id: String,
        /// What `resources/read` takes.
        pub uri: String,
        pub name: String,
        pub mime_type: String,
        /// In bytes.
        pub size: u64,
        pub created_at: String,
        pub expires_at: Option<String>,
        /// That of its maker.
        pub session: Option<String>,
        /// The id of the token that stored it, unless the owner did.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
    }

    pub struct Artifacts {
        /// Newest first.
        pub artifacts: Vec<Artifact>,
    }

    /// An artifact's bytes, under its own media type.
    #[schemars(extend("x-media-types" = ["application/octet-stream"]))]
    pub struct ArtifactBytes(String);
}
