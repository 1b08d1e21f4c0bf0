//! The lists that a server offers: fetched whole, and kept until it says that they have changed.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use mcpx_wire::{Json, Method, Object, RpcError, method};
use tokio::sync::OnceCell;

use crate::Error;
use crate::instance::Instance;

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

    fn capability(self) -> &'static str {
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

type Slot = Arc<OnceCell<Arc<[Item]>>>;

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

    pub(crate) fn forget_all(&self) {
        *self.0.lock().unwrap() = Default::default();
    }
}

/// Every page of a list. An item with no name is left out, and so is a second of the same name.
pub(crate) async fn fetch(instance: &Instance, list: List) -> Result<Arc<[Item]>, Error> {
    let mut items = Vec::new();
    let (mut keys, mut cursors) = (HashSet::new(), HashSet::new());
    let mut next = instance
        .capabilities
        .raw(list.capability())
        .map(|_| Object::new());
    while let Some(params) = next {
        let page = match instance
            .connection
            .request(list.method(), params, None)
            .await
        {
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
        next = (page.text("nextCursor"))
            .filter(|cursor| cursors.insert(cursor.clone()))
            .map(|cursor| Object::new().with("cursor", &cursor));
    }
    Ok(items.into())
}
