//! The keys that MCP reserves in `_meta` and among the extensions.

use serde::Serialize;

use crate::json::Object;

pub const PROGRESS_TOKEN: &str = "progressToken";
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";

/// The `_meta` of some parameters or of a result; empty if there is none.
pub fn of(holder: &Object) -> Object {
    holder.get("_meta").unwrap_or_default()
}

pub fn with(holder: Object, key: &str, value: &(impl Serialize + ?Sized)) -> Object {
    let meta = of(&holder).with(key, value);
    holder.with("_meta", &meta)
}

/// Removes these keys from `_meta`, and `_meta` itself if that leaves it empty.
pub fn without(mut holder: Object, keys: &[&str]) -> Object {
    let mut meta = of(&holder);
    if keys.iter().filter_map(|key| meta.take(key)).count() == 0 {
        return holder;
    }
    if meta.is_empty() {
        holder.take("_meta");
        return holder;
    }
    holder.with("_meta", &meta)
}

/// The settings of an extension that these capabilities declare.
pub fn extension(capabilities: &Object, name: &str) -> Option<Object> {
    capabilities.get::<Object>("extensions")?.get(name)
}
