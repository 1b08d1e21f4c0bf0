//! Shows and releases the instances that callers have.

use mcpx_api::{InstanceStatus, ReleaseRequest, Released, ServerStatus, ops};

use super::App;
use crate::error::{Error, Result};
use crate::output::count;

impl App {
    /// Starts no daemon, since one that does not run has nothing to release.
    pub(super) fn release_session(&self, id: Option<String>) -> Result {
        let session = id.or_else(|| self.local.identity.session.clone());
        if session.is_none() {
            return Err(Error::usage("name a session, or set MCPX_SESSION_ID"));
        }
        let released = match self.local.reach()? {
            Some(_) => self.ask::<ops::ReleaseSession>(&ReleaseRequest { session })?,
            None => Released::default(),
        };
        self.format.show(&released, |done| {
            format!("released {}", count(done.released, "instance"))
        })
    }
}

/// The rows that follow a server's own in `status`.
pub(super) fn instance_rows(server: &ServerStatus) -> impl Iterator<Item = [String; 3]> {
    let row = |instance: &InstanceStatus| {
        let place = server.kind.as_deref().unwrap_or("remote");
        let pid = (instance.pid).map_or(place.to_owned(), |pid| format!("pid {pid}"));
        let calls = (instance.calls > 0).then(|| format!(", {}", count(instance.calls, "call")));
        let draining = if instance.draining { ", draining" } else { "" };
        let state = format!("{pid}{}{draining}", calls.unwrap_or_default());
        [String::new(), state, instance.key.clone()]
    };
    let waiting = (server.waiting > 0).then(|| format!("{} waiting", server.waiting));
    let waiting = waiting.map(|text| [String::new(), text, String::new()]);
    // The server's own row says all that there is to say of its one shared, idle process.
    let is_plain = matches!(&server.instances[..], [only]
        if only.key == "global" && only.pid.is_some() && only.calls == 0 && !only.draining);
    let shown = server.instances.iter().filter(move |_| !is_plain);
    shown.map(row).chain(waiting)
}
