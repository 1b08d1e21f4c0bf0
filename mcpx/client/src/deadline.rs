//! Time limits on futures.

use mcpx_config::Timeout;
use tokio::time::Instant;

use crate::error::Error;

/// `None` if the deadline passes first.
pub async fn until<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline, work).await.ok(),
        None => Some(work.await),
    }
}

pub async fn in_time<T>(
    limit: Timeout,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let deadline = limit.duration().map(|limit| Instant::now() + limit);
    let outcome = until(deadline, work).await;
    outcome.unwrap_or(Err(Error::Timeout(limit)))
}
