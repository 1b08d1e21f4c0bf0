//! How mcpx stands with the servers that it has credentials for.

shapes! {
    #[derive(Copy, PartialEq, Eq)]
    pub enum AuthState {
        /// It has no `auth`, and has asked for no login so far.
        #[default]
        NotAsked,
        /// The config has all that it needs.
        Configured,
        LoggedIn,
        LoggedOut,
        Expired,
        NeedsScope,
        /// Its entry or its stored login cannot be read.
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
        /// What calls have been refused for, and the next login will ask for.
        pub missing_scopes: Vec<String>,
        /// Of the access token.
        pub expires_at: Option<String>,
        /// Whether a new token can be had with no user.
        pub renewable: bool,
        pub dpop: bool,
        pub error: Option<String>,
    }
}
