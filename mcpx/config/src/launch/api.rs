//! An HTTP API whose OpenAPI document declares its tools.

use wildmatch::WildMatch;

use super::auth::Auth;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Api {
    /// A URL, or an absolute path.
    pub spec: String,
    /// A hash of the spec's file, so that an edit of it makes another launch.
    pub(crate) stamp: Option<u64>,
    pub base_url: Option<String>,
    pub methods: Vec<&'static str>,
    pub(crate) include: Option<Vec<String>>,
    pub(crate) exclude: Vec<String>,
    pub headers: Vec<(String, String)>,
    /// The credentials, each with its security scheme, or `None` for any scheme that suits it.
    pub credentials: Vec<(Option<String>, Auth)>,
}

impl Api {
    pub const READ_METHODS: [&str; 4] = ["get", "head", "options", "query"];
    /// The HTTP methods as a spec writes them.
    pub const METHODS: [&str; 9] = [
        "get", "head", "options", "query", "post", "put", "patch", "delete", "trace",
    ];

    /// Whether `include` and `exclude` let through an operation that goes by these labels.
    pub fn selects(&self, labels: &[String]) -> bool {
        let matches = |glob: &String| {
            let glob = WildMatch::new(glob);
            labels.iter().any(|label| glob.matches(label))
        };
        let included = self.include.as_ref();
        let is_included = included.is_none_or(|globs| globs.iter().any(matches));
        is_included && !self.exclude.iter().any(matches)
    }
}
