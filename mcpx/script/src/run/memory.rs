//! A run's memory limit. It holds for the child, and for what the parent keeps on its behalf.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytesize::ByteSize;

use super::entries::MEMORY_LIMIT;
use super::error::RunError;

/// Fails if `bytes` are over the limit. Zero is no limit.
pub(super) fn check(bytes: u64, limit: u64) -> Result<(), RunError> {
    if MEMORY_LIMIT.refuses(limit > 0 && bytes > limit) {
        return Err(RunError::OutOfMemory(ByteSize(limit)));
    }
    Ok(())
}

/// One request's share of a run's total, which it gives back when dropped.
pub(super) struct Reservation<'a> {
    pub(super) total: &'a AtomicU64,
    pub(super) limit: u64,
    pub(super) own: u64,
}

impl Reservation<'_> {
    /// Adds to the share, and fails if the total is then over the limit.
    pub(super) fn add(&mut self, bytes: usize) -> Result<(), RunError> {
        let bytes = bytes as u64;
        self.own += bytes;
        check(self.total.fetch_add(bytes, Relaxed) + bytes, self.limit)
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.total.fetch_sub(self.own, Relaxed);
    }
}
