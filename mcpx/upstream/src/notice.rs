//! The news that the pools broadcast to the daemon.

use mcpx_client::List;
use mcpx_wire::Object;

/// Something that a server, named by its namespace, says outside any request.
#[derive(Clone, Debug)]
pub enum Notice {
    ListChanged {
        server: String,
        list: List,
    },
    /// With the notification's parameters, which hold the server's own URI.
    ResourceUpdated {
        server: String,
        params: Object,
    },
}

impl Notice {
    pub(crate) fn server_mut(&mut self) -> &mut String {
        let (Self::ListChanged { server, .. } | Self::ResourceUpdated { server, .. }) = self;
        server
    }
}
