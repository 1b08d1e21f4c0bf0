//! The log.

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct LogQuery {
        /// Only the records of this namespace or server.
        pub server: Option<String>,
        /// Only failures and warnings.
        #[serde(default)]
        pub failed: bool,
        /// In place of the setting `logstore.queryLimit`.
        pub limit: Option<u32>,
    }

    pub struct Record {
        pub id: i64,
        /// When it ended, in RFC 3339.
        pub time: String,
        /// `call`, `prompt`, `resource` or `warning`.
        pub kind: String,
        pub server: Option<String>,
        /// The tool, the prompt or the resource's URI.
        pub name: Option<String>,
        pub ok: bool,
        pub duration_ms: Option<f64>,
        /// The cause of a failure, or the text of a warning.
        pub message: Option<String>,
        pub session: Option<String>,
    }

    pub struct Log {
        pub records: Vec<Record>,
    }
}
