//! Types for artifacts: files that scripts make, stored apart from their results.

const SCHEME: &str = "mcpx-artifact://";

/// The size limit of an artifact. In base64, one of this size still fits in a message.
pub const MAX_ARTIFACT_BYTES: usize = 47 << 20;

/// An artifact's URI: `mcpx-artifact://<id>`.
pub fn artifact_uri(id: &str) -> String {
    format!("{SCHEME}{id}")
}

/// The id in an artifact's URI.
pub fn artifact_id(uri: &str) -> Option<&str> {
    uri.strip_prefix(SCHEME)
}

shapes! {
    /// An artifact to store. It needs either `text` or `base64`.
    #[serde(deny_unknown_fields)]
    pub struct NewArtifact {
        /// A file name, with no directory.
        pub name: String,
        /// The media type. Defaults to that of the name's extension.
        pub mime_type: Option<String>,
        /// The content, as text.
        pub text: Option<String>,
        /// The content in base64, instead of `text`.
        pub base64: Option<String>,
    }

    pub struct Artifact {
        pub id: String,
        /// The URI to pass to `resources/read`.
        pub uri: String,
        pub name: String,
        pub mime_type: String,
        /// The size in bytes.
        pub size: u64,
        pub created_at: String,
        pub expires_at: Option<String>,
        /// The session that stored the artifact.
        pub session: Option<String>,
        /// The id of the token that stored the artifact. Absent for the owner.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
    }

    pub struct Artifacts {
        /// The artifacts, newest first.
        pub artifacts: Vec<Artifact>,
    }

    /// An artifact's bytes, under its own media type.
    #[schemars(extend("x-media-types" = ["application/octet-stream"]))]
    pub struct ArtifactBytes(String);
}
