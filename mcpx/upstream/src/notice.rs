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
    pub(crate) fn server(&self) -> &str {
        let (Self::ListChanged { server, .. } | Self::ResourceUpdated { server, .. }) = self;
        server
    }

    pub(crate) fn under(&self, namespace: &str) -> Self {
        let mut copy = self.clone();
        let (Self::ListChanged { server, .. } | Self::ResourceUpdated { server, .. }) = &mut copy;
        namespace.clone_into(server);
        copy
    }
}
