//! The ops that ask an MCP registry.

use mcpx_api::{RegistryEntry, RegistryName, RegistryQuery, RegistryServers};
use mcpx_registry::Registry;

use super::Answer;
use crate::gateway::Gateway;

pub(super) async fn search_registry(
    gateway: Gateway,
    query: RegistryQuery,
) -> Answer<RegistryServers> {
    let registry = Registry::new(&gateway.caller.settings)?;
    Ok(registry.search(query).await?)
}

pub(super) async fn registry_server(gateway: Gateway, name: RegistryName) -> Answer<RegistryEntry> {
    let registry = Registry::new(&gateway.caller.settings)?;
    Ok(registry.show(name).await?)
}
