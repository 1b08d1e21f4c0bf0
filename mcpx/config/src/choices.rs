//! The enums among the values of settings and of a server's keys.

use mcpx_wire::named_enum;

named_enum! {
    /// Whether an instance takes several calls at once.
    Sharing {
        Shared = "shared",
        Exclusive = "exclusive",
    }
}

named_enum! {
    /// What callers must have in common to use one instance.
    PoolScope {
        Global = "global",
        Repo = "repo",
        Worktree = "worktree",
        Cwd = "cwd",
        Session = "session",
        ParentSession = "parent-session",
        Pid = "pid",
        Call = "call",
    }
}

named_enum! {
    /// Which era of MCP is spoken to a server.
    Protocol {
        /// The newest revision that the server has.
        Modern = "modern",
        Legacy = "legacy",
        /// The era of each caller.
        Follow = "follow",
    }
}

named_enum! {
    /// Whether TCP callers need a bearer token.
    AuthMode {
        Token = "token",
        Off = "off",
    }
}
