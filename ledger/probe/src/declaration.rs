//! How a subject lists its entries.

/// One entry of the registry.
#[derive(Clone, Debug)]
pub struct Declaration(());

impl Declaration {
    /// The entry `kind:name`. A kind is any word without a colon. Its location is that of this
    /// call, or of the caller of a function with `#[track_caller]`.
    pub fn new(_kind: impl Into<String>, _name: impl Into<String>) -> Self {
        Self(())
    }

    /// Names the parts that separate code serves. Each needs its own evidence, and is hollowed alone.
    #[must_use]
    pub fn facets(self, _facets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self
    }

    /// Names the only nextest profile whose tests can exercise the entry.
    #[must_use]
    pub fn profile(self, _profile: impl Into<String>) -> Self {
        self
    }

    /// Names the heading under which reports list the entry, in place of one taken from its name.
    #[must_use]
    pub fn area(self, _area: impl Into<String>) -> Self {
        self
    }

    /// Says what the feature is for.
    #[must_use]
    pub fn help(self, _help: impl Into<String>) -> Self {
        self
    }

    /// Says where the feature is defined, if that is not where it is declared.
    #[must_use]
    pub fn at(self, _location: Option<&std::panic::Location<'_>>) -> Self {
        self
    }
}

/// Lists entries for the registry. Call it at the start of `main`, before parsing arguments.
///
/// `list` runs only when the ledger asks for the registry, which it does by running the subject
/// with `--help`.
#[inline]
pub fn declare<List: IntoIterator<Item = Declaration>>(_list: impl FnOnce() -> List) {}

/// Makes `T`, which derives `Deserialize`, an input type, as the key `inputs` does. Call it in the
/// generic code that reads each request of a table, and no list of types can fall behind.
#[inline]
pub fn input<T>() {}
