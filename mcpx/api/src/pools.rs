//! The headers that identify a caller, and types for the server instances that callers hold.

/// Request header: the session that started the caller's, percent-encoded.
pub const PARENT_SESSION_HEADER: &str = "x-mcpx-parent-session";
/// Request header: the process id of the calling program.
pub const PID_HEADER: &str = "x-mcpx-pid";
/// Request header: profiles, each percent-encoded, with commas between them.
pub const PROFILE_HEADER: &str = "x-mcpx-profile";
/// Request header: `true` to see only the servers of the named profiles.
pub const SKIP_DEFAULT_HEADER: &str = "x-mcpx-skip-default";
/// Request header: `true` to see every server.
pub const ALL_PROFILES_HEADER: &str = "x-mcpx-all-profiles";

shapes! {
    pub struct InstanceStatus {
        /// The instance's owner: `global`, `spare`, or a kind and a value, as in `session:a`.
        pub key: String,
        /// The process id. Null for a server over HTTP.
        pub pid: Option<u32>,
        /// The number of calls in flight.
        pub calls: usize,
        /// Whether the instance takes no new calls, and stops after its last.
        pub draining: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct ReleaseRequest {
        /// The session to release. Defaults to the caller's.
        pub session: Option<String>,
    }

    pub struct Released {
        /// How many instances the session had.
        pub released: usize,
    }
}
