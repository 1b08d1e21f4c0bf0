//! How a subject lists its entries.

use crate::backend;

/// One entry of the registry.
#[derive(Clone, Debug)]
#[cfg_attr(not(any(debug_assertions, feature = "always")), allow(dead_code))]
pub struct Declaration {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) facets: Vec<String>,
    pub(crate) profile: Option<String>,
    pub(crate) area: Option<String>,
}

impl Declaration {
    /// The entry `kind:name`. A kind is any word without a colon.
    pub fn new(kind: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            name: name.into(),
            facets: Vec::new(),
            profile: None,
            area: None,
        }
    }

    /// Names the parts that separate code serves. Each needs its own evidence, and is hollowed alone.
    #[must_use]
    pub fn facets(mut self, facets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.facets.extend(facets.into_iter().map(Into::into));
        self
    }

    /// Names the only nextest profile whose tests can exercise the entry.
    #[must_use]
    pub fn profile(mut self, profile: impl Into<String>) -> Self {
        self.profile = Some(profile.into());
        self
    }

    /// Names the heading under which reports list the entry, in place of one taken from its name.
    #[must_use]
    pub fn area(mut self, area: impl Into<String>) -> Self {
        self.area = Some(area.into());
        self
    }
}

/// Lists entries for the registry. Call it at the start of `main`, before parsing arguments.
///
/// `list` runs only when the ledger asks for the registry, which it does by running the subject
/// with `--help`.
#[inline]
pub fn declare<List: IntoIterator<Item = Declaration>>(list: impl FnOnce() -> List) {
    backend::start();
    if backend::registry_wanted() {
        backend::write_registry(list());
    }
}
