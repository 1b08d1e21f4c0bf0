//! Who a caller is, and the instances that callers have.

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
        /// Whose it is: `global`, `spare`, or a kind and a value, as in `session:a`.
        pub key: String,
        /// A server over HTTP has none.
        pub pid: Option<u32>,
        /// How many are in flight.
        pub calls: usize,
        /// It takes no new call, and stops after its last.
        pub draining: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct ReleaseRequest {
        /// Without it, the caller's own.
        pub session: Option<String>,
    }

    pub struct Released {
        /// How many instances the session had.
        pub released: usize,
    }
}
