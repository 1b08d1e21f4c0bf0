//! Fetches a list from an instance, page by page.

use std::collections::HashSet;
use std::time::Duration;

use mcpx_wire::headers::HeaderParam;
use mcpx_wire::{Json, Object, RpcError, Rule, rule};
use tokio::time::Instant;

use crate::caller::Caller;
use crate::connection::RequestOptions;
use crate::error::Error;
use crate::instance::Instance;
use crate::list::{Item, List, Listed};

/// Leaves out a tool whose `x-mcp-header` marks are invalid.
pub(crate) const VALID_HEADERS: Rule = rule!("upstream.valid-header-marks");
/// Fails a server's list that goes on for too many pages or bytes.
pub(crate) const LIST_LIMIT: Rule = rule!("upstream.list-limit");

/// The limits on one list. A server that makes up cursors without end must not fill the memory.
const MAX_PAGES: usize = 2000;
const MAX_LIST_BYTES: usize = 256 << 20;

/// Every page of a list. An item with no name is left out, and so is a second of the same name.
pub async fn fetch_list(instance: &Instance, list: List, caller: &Caller) -> Result<Listed, Error> {
    let (connection, member) = (&instance.connection, list.name());
    let (mut items, mut ttls, mut is_public) = (Vec::new(), Vec::new(), true);
    let (mut keys, mut cursors) = (HashSet::new(), HashSet::new());
    let fetched = Instant::now();
    let declared = instance.server_info.capabilities.raw(list.capability());
    let mut next = declared.map(|_| Object::new());
    let mut bytes = 0;
    while let Some(params) = next {
        if LIST_LIMIT.refuses(cursors.len() >= MAX_PAGES || bytes > MAX_LIST_BYTES) {
            let size = MAX_LIST_BYTES >> 20;
            let cause = format!("its {member} go on past {MAX_PAGES} pages or {size} MiB");
            return Err(Error::Malformed(cause));
        }
        let options = RequestOptions {
            caller: Some(caller),
            ..RequestOptions::default()
        };
        let page = match connection.request(list.method(), params, options).await {
            // Many servers with resources have no templates, and do not know the method.
            Err(Error::Rejected(error))
                if error.code() == Some(RpcError::METHOD_NOT_FOUND) && cursors.is_empty() =>
            {
                break;
            }
            page => page?,
        };
        let size_of = |member| page.raw(member).map_or(0, |part| part.get().len());
        bytes += size_of(member) + size_of("nextCursor");
        let missing = || Error::Malformed(format!("its `{member}` is missing or not an array"));
        let found: Option<Vec<Json>> = page.get(member).ok_or_else(missing)?;
        let found = found.iter().flatten();
        let secrets = &connection.context.secrets;
        let masked = |definition| secrets.mask_listed(definition, list.key());
        let found = found.filter_map(|json| Item::new(list, masked(Object::open(json)?)));
        items.extend(found.filter(|item| keys.insert(item.key.clone())));
        let ttl = page.get::<f64>("ttlMs");
        ttls.extend(ttl.map(|ttl| Duration::from_millis(ttl as u64)));
        is_public &= page.get::<&str>("cacheScope") == Some("public");
        next = page
            .raw("nextCursor")
            .filter(|cursor| cursor.get().starts_with('"') && cursors.insert(cursor.to_string()))
            .map(|cursor| Object::new().with("cursor", &cursor));
    }
    if list == List::Tools {
        let mirrors_headers = instance.mirrors_headers();
        items.retain(|tool| {
            let fault = mirrors_headers.then(|| HeaderParam::of(&tool.definition).err());
            let fault = fault.flatten().filter(|_| VALID_HEADERS.is_enforced());
            let warn = |fault| connection.warn(&format!("left out `{}`: {fault}", tool.key));
            fault.map(warn).is_none()
        });
        items.iter().for_each(|tool| connection.check_schemas(tool));
    }
    let instructions = instance.server_info.instructions.as_ref();
    Ok(Listed {
        items: items.into(),
        instructions: instructions.filter(|_| list == List::Tools).cloned(),
        is_data: instance.is_data(list),
        is_stored: false,
        fetched,
        ttl: ttls.into_iter().min(),
        is_public,
    })
}
