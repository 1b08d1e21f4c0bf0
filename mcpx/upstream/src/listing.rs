//! The lists that a server offers: fetched whole, and kept until they change or go stale.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcpx_wire::headers::Mirrored;
use mcpx_wire::{Json, Method, Object, RpcError, Rule, method};
use tokio::sync::OnceCell;

use crate::connection::Extras;
use crate::instance::Instance;
use crate::{Caller, Error};

pub(crate) const VALID_HEADERS: Rule = Rule("upstream.valid-header-marks");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn method(self) -> &'static Method {
        match self {
            Self::Tools => &method::TOOLS_LIST,
            Self::Prompts => &method::PROMPTS_LIST,
            Self::Resources => &method::RESOURCES_LIST,
            Self::Templates => &method::TEMPLATES_LIST,
        }
    }

    pub(crate) fn changed(self) -> &'static Method {
        match self {
            Self::Tools => &method::TOOLS_CHANGED,
            Self::Prompts => &method::PROMPTS_CHANGED,
            Self::Resources | Self::Templates => &method::RESOURCES_CHANGED,
        }
    }

    /// The member of a result that holds the items.
    pub fn member(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }

    /// The member of an item that identifies it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Templates => Self::Resources.member(),
            _ => self.member(),
        }
    }
}

/// A tool, prompt, resource or template.
#[derive(Debug)]
pub struct Item {
    /// Its name, URI or URI template.
    pub key: String,
    pub description: String,
    /// As the server gave it.
    pub definition: Object,
}

pub(crate) struct Listed {
    pub(crate) items: Arc<[Item]>,
    fetched: Instant,
    /// The shortest that any page gave.
    ttl: Option<Duration>,
    is_public: bool,
}

impl Listed {
    pub(crate) fn freshness(&self) -> Option<(Duration, bool)> {
        Some((
            self.ttl?.saturating_sub(self.fetched.elapsed()),
            self.is_public,
        ))
    }
}

type Slot = Arc<OnceCell<Listed>>;

/// A list is forgotten by replacing its slot, so a fetch that a change overtakes is not kept.
#[derive(Default)]
pub(crate) struct Cache(Mutex<[Slot; List::ALL.len()]>);

impl Cache {
    pub(crate) fn slot(&self, list: List) -> Slot {
        self.0.lock().unwrap()[list as usize].clone()
    }

    pub(crate) fn forget(&self, list: List) {
        self.0.lock().unwrap()[list as usize] = Slot::default();
    }

    pub(crate) fn forget_if_stale(&self, list: List) {
        let slot = &mut self.0.lock().unwrap()[list as usize];
        if let Some((Duration::ZERO, _)) = slot.get().and_then(Listed::freshness) {
            *slot = Slot::default();
        }
    }

    pub(crate) fn forget_all(&self) {
        *self.0.lock().unwrap() = Default::default();
    }
}

/// Every page of a list. An item with no name is left out, and so is a second of the same name.
pub(crate) async fn fetch(
    instance: &Instance,
    list: List,
    caller: &Caller,
) -> Result<Listed, Error> {
    let connection = &instance.connection;
    let (mut items, mut ttls, mut is_public) = (Vec::new(), Vec::new(), true);
    let (mut keys, mut cursors) = (HashSet::new(), HashSet::new());
    let fetched = Instant::now();
    let declared = instance.introduction.capabilities.raw(list.capability());
    let mut next = declared.map(|_| Object::new());
    while let Some(params) = next {
        let extras = Extras {
            caller: Some(caller),
            ..Extras::default()
        };
        let page = match connection.request(list.method(), params, extras).await {
            // Many servers with resources have no templates, and do not know the method.
            Err(Error::Rejected(error)) if error.code() == Some(RpcError::METHOD_NOT_FOUND) => {
                break;
            }
            page => page?,
        };
        let found: Option<Vec<Json>> = page.get(list.member()).ok_or_else(|| {
            Error::Malformed(format!(
                "its `{}` is missing or not an array",
                list.member()
            ))
        })?;
        let found = found.iter().flatten().filter_map(|json| {
            let definition = Object::open(json)?;
            Some(Item {
                key: definition.text(list.key())?,
                description: definition.text("description").unwrap_or_default(),
                definition,
            })
        });
        items.extend(found.filter(|item| keys.insert(item.key.clone())));
        let ttl = page.get::<f64>("ttlMs");
        ttls.extend(ttl.map(|ttl| Duration::from_millis(ttl as u64)));
        is_public &= page.get::<&str>("cacheScope") == Some("public");
        next = (page.text("nextCursor"))
            .filter(|cursor| cursors.insert(cursor.clone()))
            .map(|cursor| Object::new().with("cursor", &cursor));
    }
    if list == List::Tools && instance.mirrors_headers() {
        items.retain(|tool| {
            let fault = Mirrored::of(&tool.definition).err();
            let fault = fault.filter(|_| VALID_HEADERS.refuses(true));
            let warn = |fault| connection.warn(&format!("left out `{}`: {fault}", tool.key));
            fault.map(warn).is_none()
        });
    }
    if list == List::Tools {
        let tools = items.iter().map(|it| (&*it.key, &it.definition));
        (connection.around.pools.store).saw_tools(&connection.around.server, tools);
    }
    Ok(Listed {
        items: items.into(),
        fetched,
        ttl: ttls.into_iter().min(),
        is_public,
    })
}
