//! Completion of the arguments of prompts and resource templates.

use mcpx_upstream::List;
use mcpx_wire::{Object, RpcError};

use super::surface::{Surface, required};
use crate::failure::Failure;

impl Surface<'_> {
    pub(super) async fn complete(&self, params: Object) -> Result<Object, RpcError> {
        let argument: Object = params.get("argument").unwrap_or_default();
        if argument.text("name").is_none() {
            return Err(Failure::invalid("`argument.name` must be a string").into());
        }
        let reference: Object = params.get("ref").unwrap_or_default();
        let (upstream, key, own) = match reference.get::<&str>("type") {
            Some("ref/prompt") => {
                let name = required(&reference, "name")?;
                let (upstream, own) = self.owner(List::Prompts, &name).await?;
                let catalog = self.gateway.catalog();
                catalog.require(upstream, List::Prompts, &own).await?;
                (upstream, "name", own)
            }
            Some("ref/resource") => {
                let uri = required(&reference, "uri")?;
                let found = self.resource(&uri).await;
                let (upstream, own) = found.map_err(|e| e.with_code(RpcError::INVALID_PARAMS))?;
                (upstream, "uri", own)
            }
            _ => Err(Failure::invalid(
                "`ref.type` must be ref/prompt or ref/resource",
            ))?,
        };
        let params = params.with("ref", &reference.with(key, &own));
        Ok(self.gateway.relay().complete(upstream, params).await?)
    }
}
