//! What a subject calls where it dispatches a feature.

use crate::backend;

/// A handle on one declared entry, or on one facet of it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(any(debug_assertions, feature = "always")), allow(dead_code))]
pub struct Entry<'a> {
    pub(crate) kind: &'a str,
    pub(crate) name: &'a str,
    pub(crate) facet: Option<&'a str>,
}

/// The handle on the entry `kind:name`.
#[inline]
#[must_use]
pub fn entry<'a>(kind: &'a str, name: &'a str) -> Entry<'a> {
    Entry {
        kind,
        name,
        facet: None,
    }
}

impl<'a> Entry<'a> {
    /// Narrows the handle to one of the entry's declared facets.
    #[inline]
    #[must_use]
    pub fn facet(self, facet: &'a str) -> Self {
        Self {
            facet: Some(facet),
            ..self
        }
    }

    /// Whether the ledger has switched the feature off. If so, do nothing and look like success.
    #[inline]
    #[must_use]
    pub fn is_hollow(self) -> bool {
        backend::begin_request(self) && backend::fire(self)
    }

    /// Reports that the feature did its work.
    #[inline]
    pub fn exercised(self) {
        self.outcome(true);
    }

    /// Reports that the feature was asked for and gave an error. That earns no credit.
    #[inline]
    pub fn refused(self) {
        self.outcome(false);
    }

    /// Reports [`exercised`](Self::exercised) or [`refused`](Self::refused).
    #[inline]
    pub fn outcome(self, succeeded: bool) {
        backend::record(if succeeded { "exercised" } else { "refused" }, self);
        backend::end_request(self, succeeded);
    }

    /// Reports that a source gave a setting a value, which tells "set and never read" from
    /// "never touched".
    #[inline]
    pub fn was_set(self) {
        backend::record("set", self);
    }

    /// Passes on a setting's value to the code that uses it; hollowed, it gives `default`.
    ///
    /// Code that only prints settings back must not call this.
    #[inline]
    #[must_use]
    pub fn read<T: PartialEq + Clone>(self, value: T, default: &T) -> T {
        if !backend::ACTIVE {
            return value;
        }
        if value == *default {
            backend::record("default", self);
            return value;
        }
        if backend::note_use(self) && backend::fire(self) {
            return default.clone();
        }
        self.exercised();
        value
    }

    /// Whether a rule refuses something: `violated`, unless the rule is hollowed.
    #[inline]
    #[must_use]
    pub fn refuses(self, violated: bool) -> bool {
        let refuses = violated && !backend::fire(self);
        if refuses {
            self.exercised();
        }
        refuses
    }
}
