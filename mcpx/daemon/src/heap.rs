//! The options of glibc's allocator. Other allocators have none that matter here.

/// Keeps glibc from giving each thread a heap. Such a heap grows by a system call for each page,
/// and in the daemon each thread that took its turn would keep a full load's memory.
pub fn share_one_heap() {
    #[cfg(target_env = "gnu")]
    set(libc::M_ARENA_MAX, 1);
}

pub(crate) fn tune_for_requests() {
    // Large blocks stay outside the shared heap, so that copying one does not hold its lock.
    #[cfg(target_env = "gnu")]
    set(libc::M_MMAP_THRESHOLD, 1 << 20);
    // Fast bins are off, since each of a request's larger allocations would stop to empty them.
    #[cfg(target_env = "gnu")]
    set(libc::M_MXFAST, 0);
}

#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "the allocator has no safe interface")]
fn set(option: i32, value: i32) {
    // SAFETY: `mallopt` takes two integers, and locks the allocator itself.
    unsafe { libc::mallopt(option, value) };
}
