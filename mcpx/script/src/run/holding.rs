//! Counts the memory that the parent holds on a child's behalf.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Run;
use super::entries::MEMORY_LIMIT;

/// One request's share, which it gives back when dropped.
pub(super) struct Holding<'a> {
    total: &'a AtomicU64,
    limit: u64,
    own: u64,
}

impl<H> Run<'_, H> {
    pub(super) fn holding(&self) -> Holding<'_> {
        Holding {
            total: &self.held,
            limit: self.plan.limits.memory,
            own: 0,
        }
    }
}

impl Holding<'_> {
    /// Whether the run is still within its limit.
    #[must_use]
    pub(super) fn add(&mut self, bytes: usize) -> bool {
        self.own += bytes as u64;
        let total = self.total.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        !MEMORY_LIMIT.refuses(self.limit > 0 && total > self.limit)
    }
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        self.total.fetch_sub(self.own, Relaxed);
    }
}
