//! The op that ends a session's hold on its instances.

use mcpx_api::{ReleaseRequest, Released};

use super::Answer;
use crate::failure::Failure;
use crate::gateway::Gateway;

pub(super) async fn release_session(gateway: Gateway, request: ReleaseRequest) -> Answer<Released> {
    let session = request.session.as_ref().or(gateway.caller.session.as_ref());
    let session =
        session.ok_or_else(|| Failure::invalid("give `session`, or the header X-Mcpx-Session"))?;
    let session = gateway.caller.pool_session(session);
    Ok(Released {
        released: gateway.daemon.pools.release(&session).await,
    })
}
