//! Keeps one server's output from holding the thread that serves all callers.

/// Lets other tasks run after a large piece of input, since the next is always ready.
pub(crate) async fn yield_if_burst(piece: &[u8]) {
    if mcpx_wire::blocking::is_burst(piece) {
        tokio::task::yield_now().await;
    }
}
