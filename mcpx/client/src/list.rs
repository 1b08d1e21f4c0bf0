//! The lists that a server offers, and one connection's cache of them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpx_wire::{Method, Object, method, named_enum};
use tokio::sync::OnceCell;
use tokio::time::Instant;

named_enum! {
    /// One of the four lists of MCP. Its name is the member of a result that holds its items.
    List {
        Tools = "tools",
        Prompts = "prompts",
        Resources = "resources",
        Templates = "resourceTemplates",
    }
}

impl List {
    pub fn method(self) -> &'static Method {
        match self {
            Self::Tools => &method::TOOLS_LIST,
            Self::Prompts => &method::PROMPTS_LIST,
            Self::Resources => &method::RESOURCES_LIST,
            Self::Templates => &method::TEMPLATES_LIST,
        }
    }

    pub fn changed(self) -> &'static Method {
        match self {
            Self::Tools => &method::TOOLS_CHANGED,
            Self::Prompts => &method::PROMPTS_CHANGED,
            Self::Resources | Self::Templates => &method::RESOURCES_CHANGED,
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
            Self::Templates => Self::Resources.name(),
            _ => self.name(),
        }
    }
}

/// A tool, prompt, resource or template.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its name, URI or URI template.
    pub key: String,
    pub description: String,
    /// Its definition, as the server gave it.
    pub definition: Object,
    /// Whether it is a tool that can be called only as a task.
    pub(crate) requires_task: bool,
}

impl Item {
    /// The item that a definition describes, or `None` if it has no name.
    pub fn new(list: List, definition: Object) -> Option<Self> {
        let execution: Object = definition.get("execution").unwrap_or_default();
        Some(Self {
            requires_task: execution.text("taskSupport").as_deref() == Some("required"),
            key: definition.text(list.key())?,
            description: definition.text("description").unwrap_or_default(),
            definition,
        })
    }
}

/// A whole list, with how long it stays fresh.
pub struct Listed {
    pub items: Arc<[Item]>,
    /// The server's instructions. They are kept with its tools, so that reading them starts nothing.
    pub instructions: Option<String>,
    /// Whether the list is the server's data. See `Instance::is_data`.
    pub is_data: bool,
    /// Whether it was read from the disk.
    pub is_stored: bool,
    pub(crate) fetched: Instant,
    /// The shortest time to live that any page gave.
    pub(crate) ttl: Option<Duration>,
    pub(crate) is_public: bool,
}

impl Listed {
    pub fn stored(items: Arc<[Item]>) -> Self {
        Self {
            items,
            instructions: None,
            is_data: false,
            is_stored: true,
            fetched: Instant::now(),
            ttl: None,
            is_public: false,
        }
    }

    pub fn freshness(&self) -> Option<(Duration, bool)> {
        let remaining = self.ttl?.saturating_sub(self.fetched.elapsed());
        Some((remaining, self.is_public))
    }

    pub fn is_stale(&self) -> bool {
        self.ttl.is_some_and(|ttl| self.fetched.elapsed() >= ttl)
    }
}

type Slot = Arc<OnceCell<Arc<Listed>>>;

/// The lists that one instance has given. A list is forgotten by replacing its slot, so a fetch
/// that a change overtakes is not kept.
#[derive(Default)]
pub struct ListCache(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    slots: [Slot; List::ALL.len()],
    has_changed: [bool; List::ALL.len()],
    /// Whether the instance is one caller's, so that a change is news to no other.
    is_personal: bool,
}

impl ListCache {
    pub fn slot(&self, list: List) -> Slot {
        self.0.lock().unwrap().slots[list as usize].clone()
    }

    pub fn get(&self, list: List) -> Option<Arc<Listed>> {
        self.slot(list).get().cloned()
    }

    /// Forgets a list that the server says has changed.
    pub fn forget(&self, list: List) {
        let mut state = self.0.lock().unwrap();
        state.slots[list as usize] = Slot::default();
        state.has_changed[list as usize] = true;
    }

    pub fn expire(&self, list: List) {
        self.0.lock().unwrap().slots[list as usize] = Slot::default();
    }

    pub fn make_personal(&self) {
        self.0.lock().unwrap().is_personal = true;
    }

    pub fn is_personal(&self) -> bool {
        self.0.lock().unwrap().is_personal
    }

    pub fn is_unchanged(&self, list: List) -> bool {
        !self.0.lock().unwrap().has_changed[list as usize]
    }

    /// Runs `share` if the list is still current and is no caller's own. No change can come
    /// between.
    pub fn if_shareable<T>(
        &self,
        list: List,
        listed: &Arc<Listed>,
        share: impl FnOnce() -> T,
    ) -> Option<T> {
        let state = self.0.lock().unwrap();
        let current = state.slots[list as usize].get();
        let is_own = state.is_personal && (listed.is_data || state.has_changed[list as usize]);
        (!is_own && current.is_some_and(|current| Arc::ptr_eq(current, listed))).then(share)
    }
}
