//! The backend of a release build: nothing is recorded and nothing can be switched off.

use crate::{Declaration, Entry};

pub(crate) const ACTIVE: bool = false;

#[inline]
pub(crate) fn record(_event: &str, _entry: Entry<'_>) {}

#[inline]
pub(crate) fn mark(_fields: &[(&str, &str)]) {}

#[inline]
pub(crate) fn start() {}

#[inline]
pub(crate) fn begin_request(_entry: Entry<'_>) -> bool {
    false
}

#[inline]
pub(crate) fn end_request(_entry: Entry<'_>, _succeeded: bool) {}

#[inline]
pub(crate) fn note_use(_entry: Entry<'_>) -> bool {
    false
}

#[inline]
pub(crate) fn fire(_entry: Entry<'_>) -> bool {
    false
}

#[inline]
pub(crate) fn registry_wanted() -> bool {
    false
}

#[inline]
pub(crate) fn write_registry(_declarations: impl IntoIterator<Item = Declaration>) {}
