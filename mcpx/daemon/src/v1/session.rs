//! The op that ends a session's hold on its instances.

use mcpx_api::{ReleaseRequest, Released};

use super::Answer;
use crate::context::Context;
use crate::failure::Failure;

pub(super) async fn release_session(context: Context, request: ReleaseRequest) -> Answer<Released> {
    let session = (request.session.as_ref()).or(context.caller.session.as_ref());
    let session =
        session.ok_or_else(|| Failure::invalid("give `session`, or the header X-Mcpx-Session"))?;
    let session = context.caller.pool_session(session);
    Ok(Released {
        released: context.daemon.pools.release(&session).await,
    })
}
