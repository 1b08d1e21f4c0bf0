//! Which servers a caller sees, and which of their tools.

use wildmatch::WildMatch;

use crate::Server;

/// A server's `tools` and `excludeTools`.
#[derive(Clone, Debug, Default)]
pub struct ToolGlobs {
    pub(crate) included: Option<Vec<WildMatch>>,
    pub(crate) excluded: Vec<WildMatch>,
}

impl ToolGlobs {
    pub fn is_empty(&self) -> bool {
        self.included.is_none() && self.excluded.is_empty()
    }

    pub fn allow(&self, tool: &str) -> bool {
        let is_among = |globs: &[WildMatch]| globs.iter().any(|glob| glob.matches(tool));
        self.included.as_deref().is_none_or(is_among) && !is_among(&self.excluded)
    }
}

/// The servers that a caller has asked for.
#[derive(Clone, Debug, Default)]
pub struct Profiles {
    pub names: Vec<String>,
    pub skip_default: bool,
    pub all: bool,
}

impl Profiles {
    pub fn select(&self, server: &Server) -> bool {
        self.all
            || (server.is_default && !self.skip_default)
            || self.names.iter().any(|it| server.profiles.contains(it))
    }
}
