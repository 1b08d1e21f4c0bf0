//! What a subject calls where it dispatches a feature. The probe documents each method.

use crate::{journal, switch, uses};

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub(crate) kind: &'a str,
    pub(crate) name: &'a str,
    pub(crate) facet: Option<&'a str>,
    /// A hook reports all that it sees, so its record of something that is no entry is no fault.
    pub(crate) is_hooked: bool,
}

#[must_use]
pub fn entry<'a>(kind: &'a str, name: &'a str) -> Entry<'a> {
    Entry {
        kind,
        name,
        facet: None,
        is_hooked: false,
    }
}

impl<'a> Entry<'a> {
    #[must_use]
    pub fn facet(self, facet: &'a str) -> Self {
        Self {
            facet: Some(facet),
            ..self
        }
    }

    #[must_use]
    pub fn is_hollow(self) -> bool {
        uses::begin_request(self).is_hollow && switch::fire(self)
    }

    pub fn exercised(self) {
        self.outcome(true);
    }

    pub fn refused(self) {
        self.outcome(false);
    }

    pub fn outcome(self, succeeded: bool) {
        journal::record(if succeeded { "exercised" } else { "refused" }, self);
        uses::end_newest_request(self, succeeded);
    }

    pub fn was_set(self) {
        journal::record("set", self);
    }

    #[must_use]
    pub fn read<T: PartialEq + Clone>(self, value: T, default: &T) -> T {
        if value == *default {
            journal::record("default", self);
            value
        } else if self.is_dropped() {
            default.clone()
        } else {
            value
        }
    }

    #[must_use]
    pub fn is_dropped(self) -> bool {
        let is_dropped = uses::note_use(self) && switch::fire(self);
        if !is_dropped {
            self.exercised();
        }
        is_dropped
    }

    #[must_use]
    pub fn refuses(self, violated: bool) -> bool {
        let refuses = violated && !switch::fire(self);
        if refuses {
            self.exercised();
        }
        refuses
    }
}
