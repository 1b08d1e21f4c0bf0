//! How a subject lists its entries.

use crate::{registry, switch};

/// One entry of the registry. The probe documents the methods that programs call.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) facets: Vec<String>,
    pub(crate) profile: Option<String>,
    pub(crate) area: Option<String>,
    pub(crate) help: Option<String>,
    pub(crate) location: Option<(String, u32)>,
    /// For a global flag, the commands that accept it.
    pub(crate) commands: Vec<String>,
}

impl Declaration {
    #[track_caller]
    pub fn new(kind: impl Into<String>, name: impl Into<String>) -> Self {
        let declaration = Self {
            kind: kind.into(),
            name: name.into(),
            ..Self::default()
        };
        declaration.at(Some(std::panic::Location::caller()))
    }

    #[must_use]
    pub fn facets(mut self, facets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.facets.extend(facets.into_iter().map(Into::into));
        self
    }

    #[must_use]
    pub fn profile(mut self, profile: impl Into<String>) -> Self {
        self.profile = Some(profile.into());
        self
    }

    #[must_use]
    pub fn area(mut self, area: impl Into<String>) -> Self {
        self.area = Some(area.into());
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Cargo gives the workspace's own files by relative paths. A place in a library is no help.
    #[must_use]
    pub fn at(mut self, location: Option<&std::panic::Location<'_>>) -> Self {
        let own = location.filter(|it| !it.file().starts_with('/'));
        self.location = own.map(|it| (it.file().to_owned(), it.line()));
        self
    }

    #[must_use]
    pub fn commands(mut self, commands: Vec<String>) -> Self {
        self.commands = commands;
        self
    }
}

pub fn declare<List: IntoIterator<Item = Declaration>>(list: impl FnOnce() -> List) {
    switch::start();
    if registry::is_wanted() {
        registry::answer(list());
    }
}
