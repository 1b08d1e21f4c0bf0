//! The lists that a server offers: fetched whole, and kept until they change or go stale.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcpx_wire::headers::Mirrored;
use mcpx_wire::{Json, Method, Object, RpcError, Rule, method};
use tokio::sync::OnceCell;

use crate::connection::Extras;
use crate::instance::Instance;
use crate::need::Setup;
use crate::shelves::Shelves;
use crate::{Caller, Error};

/// Leaves out a tool whose `x-mcp-header` marks are invalid.
pub(crate) const VALID_HEADERS: Rule = Rule("upstream.valid-header-marks");
/// Fails a server's list that goes on for too many pages or bytes.
pub(crate) const LIST_LIMIT: Rule = Rule("upstream.list-limit");

/// A server that makes up cursors without end must not fill the memory.
const MAX_PAGES: usize = 2000;
const MAX_LIST_BYTES: usize = 256 << 20;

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

    /// Resources are a server's data, where the other lists are its schema.
    pub(crate) fn is_data_of(self, instance: &Instance) -> bool {
        let offered = instance.introduction.capabilities.raw(self.capability());
        self == Self::Resources && offered.is_some()
    }

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Templates => Self::Resources.member(),
            _ => self.member(),
        }
    }
}

/// A tool, prompt, resource or template.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its name, URI or URI template.
    pub key: String,
    pub description: String,
    /// As the server gave it.
    pub definition: Object,
}

impl Item {
    /// `None` if it has no name.
    pub(crate) fn new(list: List, definition: Object) -> Option<Self> {
        Some(Self {
            key: definition.text(list.key())?,
            description: definition.text("description").unwrap_or_default(),
            definition,
        })
    }
}

pub(crate) struct Listed {
    pub(crate) items: Arc<[Item]>,
    /// See `List::is_data_of`.
    pub(crate) is_data: bool,
    /// It was read from the disk.
    pub(crate) is_stored: bool,
    fetched: Instant,
    /// The shortest that any page gave.
    ttl: Option<Duration>,
    is_public: bool,
}

impl Listed {
    pub(crate) fn stored(items: Arc<[Item]>) -> Self {
        Self {
            items,
            is_data: false,
            is_stored: true,
            fetched: Instant::now(),
            ttl: None,
            is_public: false,
        }
    }

    pub(crate) fn freshness(&self) -> Option<(Duration, bool)> {
        Some((
            self.ttl?.saturating_sub(self.fetched.elapsed()),
            self.is_public,
        ))
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.ttl.is_some_and(|ttl| self.fetched.elapsed() >= ttl)
    }
}

type Slot = Arc<OnceCell<Arc<Listed>>>;

/// What one instance has listed. A list is forgotten by replacing its slot, so a fetch that a
/// change overtakes is not kept.
pub(crate) struct Cache {
    shelves: Arc<Shelves>,
    state: Mutex<Lists>,
}

#[derive(Default)]
struct Lists {
    slots: [Slot; List::ALL.len()],
    has_changed: [bool; List::ALL.len()],
    /// The instance is one caller's, so a change is news to no other.
    is_personal: bool,
}

impl Cache {
    pub(crate) fn new(shelves: Arc<Shelves>) -> Self {
        Self {
            shelves,
            state: Mutex::default(),
        }
    }

    pub(crate) fn slot(&self, list: List) -> Slot {
        self.state.lock().unwrap().slots[list as usize].clone()
    }

    pub(crate) fn get(&self, list: List) -> Option<Arc<Listed>> {
        self.slot(list).get().cloned()
    }

    /// The server says that the list has changed.
    pub(crate) fn forget(&self, list: List) {
        let mut state = self.state.lock().unwrap();
        state.slots[list as usize] = Slot::default();
        state.has_changed[list as usize] = true;
        if !state.is_personal {
            self.shelves.forget(list);
        }
    }

    pub(crate) fn expire(&self, list: List) {
        self.state.lock().unwrap().slots[list as usize] = Slot::default();
    }

    pub(crate) fn make_personal(&self) {
        self.state.lock().unwrap().is_personal = true;
    }

    pub(crate) fn is_pristine(&self, list: List) -> bool {
        !self.state.lock().unwrap().has_changed[list as usize]
    }

    /// Puts a list in the schema cache, if it still holds and is no caller's own.
    pub(crate) fn shelve(&self, list: List, setup: &Setup, listed: &Arc<Listed>) -> io::Result<()> {
        let state = self.state.lock().unwrap();
        let current = state.slots[list as usize].get();
        let is_own = state.is_personal && (listed.is_data || state.has_changed[list as usize]);
        if is_own || !current.is_some_and(|current| Arc::ptr_eq(current, listed)) {
            return Ok(());
        }
        self.shelves.keep(setup, list, listed)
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
    let mut bytes = 0;
    while let Some(params) = next {
        if LIST_LIMIT.refuses(cursors.len() >= MAX_PAGES || bytes > MAX_LIST_BYTES) {
            let (member, size) = (list.member(), MAX_LIST_BYTES >> 20);
            let cause = format!("its {member} go on past {MAX_PAGES} pages or {size} MiB");
            return Err(Error::Malformed(cause));
        }
        let extras = Extras {
            caller: Some(caller),
            ..Extras::default()
        };
        let page = match connection.request(list.method(), params, extras).await {
            // Many servers with resources have no templates, and do not know the method.
            Err(Error::Rejected(error))
                if error.code() == Some(RpcError::METHOD_NOT_FOUND) && cursors.is_empty() =>
            {
                break;
            }
            page => page?,
        };
        let parts = [list.member(), "nextCursor"].map(|member| page.raw(member));
        bytes += parts
            .iter()
            .flatten()
            .map(|it| it.get().len())
            .sum::<usize>();
        let found: Option<Vec<Json>> = page.get(list.member()).ok_or_else(|| {
            Error::Malformed(format!(
                "its `{}` is missing or not an array",
                list.member()
            ))
        })?;
        let found = found.iter().flatten();
        let masked = |definition| {
            connection
                .around
                .secrets
                .mask_listed(definition, list.key())
        };
        let found = found.filter_map(|json| Item::new(list, masked(Object::open(json)?)));
        items.extend(found.filter(|item| keys.insert(item.key.clone())));
        let ttl = page.get::<f64>("ttlMs");
        ttls.extend(ttl.map(|ttl| Duration::from_millis(ttl as u64)));
        is_public &= page.get::<&str>("cacheScope") == Some("public");
        next = (page.raw("nextCursor"))
            .filter(|cursor| cursor.get().starts_with('"') && cursors.insert(cursor.to_string()))
            .map(|cursor| Object::new().with("cursor", &cursor));
    }
    if list == List::Tools && instance.mirrors_headers() {
        items.retain(|tool| {
            let fault = Mirrored::of(&tool.definition).err();
            let fault = fault.filter(|_| VALID_HEADERS.is_enforced());
            let warn = |fault| connection.warn(&format!("left out `{}`: {fault}", tool.key));
            fault.map(warn).is_none()
        });
    }
    if list == List::Tools {
        items.iter().for_each(|tool| connection.check_schemas(tool));
        let tools = items.iter().map(|it| (&*it.key, &it.definition));
        (connection.around.pools.store).saw_tools(&connection.around.server, tools);
    }
    Ok(Listed {
        items: items.into(),
        is_data: list.is_data_of(instance),
        is_stored: false,
        fetched,
        ttl: ttls.into_iter().min(),
        is_public,
    })
}
