//! Who a request is made for.

use mcpx_config::Settings;
use mcpx_wire::{Object, Revision};
use tokio::sync::mpsc;

/// All that the relay knows of a caller. It belongs to one request, not to a session, because
/// callers over `/v1` have none, and neither do those of a stateless revision.
#[derive(Clone, Debug)]
pub struct Caller {
    pub revision: Revision,
    /// The MCP client capabilities that it declared.
    pub capabilities: Object,
    /// The name that it gave itself.
    pub session: Option<String>,
    /// The daemon's settings, with those of this request on top.
    pub settings: Settings,
    /// Where to send what a server says while it works, if the caller can hear it.
    pub events: Option<mpsc::Sender<Event>>,
}

/// Something that a server says about a request before it answers.
#[derive(Debug)]
pub enum Event {
    /// The parameters of the notification, under the caller's own token.
    Progress(Object),
}

impl Caller {
    /// A caller that declares nothing and waits only for the result.
    pub fn new(settings: Settings, session: Option<String>) -> Self {
        Self {
            revision: Revision::PREFERRED,
            capabilities: Object::new(),
            session,
            settings,
            events: None,
        }
    }
}
