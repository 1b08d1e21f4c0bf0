//! Types for the login state of servers.

shapes! {
    #[derive(Copy, PartialEq, Eq)]
    pub enum AuthState {
        /// The server has no `auth` entry, and has not asked for a login yet.
        #[default]
        NotAsked,
        /// The config holds the credentials, so no login is needed.
        Configured,
        LoggedIn,
        LoggedOut,
        Expired,
        NeedsScope,
        /// The server's config entry or its stored login cannot be read.
        Failed,
    }

    pub struct AuthStatus {
        pub server: String,
        #[serde(rename = "type")]
        pub kind: Option<String>,
        pub state: AuthState,
        pub logged_in: bool,
        pub issuer: Option<String>,
        pub scopes: Vec<String>,
        /// The scopes that refused calls lacked, which the next login will request.
        pub missing_scopes: Vec<String>,
        /// The expiry time of the access token.
        pub expires_at: Option<String>,
        /// Whether a new token can be obtained without the user.
        pub renewable: bool,
        pub dpop: bool,
        pub error: Option<String>,
    }
}
