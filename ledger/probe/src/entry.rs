//! What a subject calls where it dispatches a feature.

use std::marker::PhantomData;

/// A handle on one declared entry, or on one facet of it.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a>(PhantomData<&'a str>);

/// The handle on the entry `kind:name`.
#[inline]
#[must_use]
pub fn entry<'a>(_kind: &'a str, _name: &'a str) -> Entry<'a> {
    Entry(PhantomData)
}

impl<'a> Entry<'a> {
    /// Narrows the handle to one of the entry's declared facets.
    #[inline]
    #[must_use]
    pub fn facet(self, _facet: &'a str) -> Self {
        self
    }

    /// Whether the ledger has switched the feature off. If so, do nothing and look like success.
    #[inline]
    #[must_use]
    pub fn is_hollow(self) -> bool {
        false
    }

    /// Reports that the feature did its work.
    #[inline]
    pub fn exercised(self) {}

    /// Reports that the feature was asked for and gave an error. That earns no credit.
    #[inline]
    pub fn refused(self) {}

    /// Reports [`exercised`](Self::exercised) or [`refused`](Self::refused).
    #[inline]
    pub fn outcome(self, _succeeded: bool) {}

    /// Reports that a source gave a setting a value, which tells "set and never read" from
    /// "never touched".
    #[inline]
    pub fn was_set(self) {}

    /// Passes on a setting's value to the code that uses it; hollowed, it gives `default`.
    ///
    /// Code that only prints settings back must not call this.
    #[inline]
    #[must_use]
    pub fn read<T: PartialEq + Clone>(self, value: T, _default: &T) -> T {
        value
    }

    /// Reports that an optional input was given, and says whether to go on as if it was not.
    #[inline]
    #[must_use]
    pub fn is_dropped(self) -> bool {
        false
    }

    /// Whether a rule refuses something: `violated`, unless the rule is hollowed.
    #[inline]
    #[must_use]
    pub fn refuses(self, violated: bool) -> bool {
        violated
    }
}
