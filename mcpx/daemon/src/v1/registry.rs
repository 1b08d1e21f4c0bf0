//! The ops that ask an MCP registry.

use axum::http::StatusCode;
use mcpx_api::{RegistryEntry, RegistryName, RegistryQuery, RegistryServers};
use mcpx_registry::{Registry, RegistryError};

use super::Answer;
use crate::context::Context;
use crate::failure::Failure;

pub(super) async fn search_registry(
    context: Context,
    query: RegistryQuery,
) -> Answer<RegistryServers> {
    let registry = Registry::new(&context.caller.settings)?;
    Ok(registry.search(query).await?)
}

pub(super) async fn registry_server(context: Context, name: RegistryName) -> Answer<RegistryEntry> {
    let registry = Registry::new(&context.caller.settings)?;
    Ok(registry.show(name).await?)
}

impl From<RegistryError> for Failure {
    fn from(error: RegistryError) -> Self {
        let status = match error {
            RegistryError::Invalid(_) => StatusCode::BAD_REQUEST,
            RegistryError::NoSuchServer(_) => StatusCode::NOT_FOUND,
            RegistryError::Failed(..) => StatusCode::BAD_GATEWAY,
            RegistryError::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
        };
        Self::new(status, error)
    }
}
