//! Who a command is run for, and which servers it wants to see.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{
    ALL_PROFILES_HEADER, CWD_HEADER, PARENT_SESSION_HEADER, PID_HEADER, PROFILE_HEADER,
    SESSION_HEADER, SKIP_DEFAULT_HEADER,
};
use mcpx_config::{Environment, Variables};
use mcpx_wire::to_json;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::client::encode;
use crate::tree::CallerFlags;

const SESSION_VARIABLE: &str = "MCPX_SESSION_ID";
const PARENT_VARIABLE: &str = "MCPX_PARENT_SESSION_ID";
/// They name one caller, so a daemon must not inherit them.
pub(crate) const VARIABLES: [&str; 2] = [SESSION_VARIABLE, PARENT_VARIABLE];
pub(crate) const TOKEN_VARIABLE: &str = "MCPX_TOKEN";
/// In base64, this leaves room in a request's head for its settings.
const MAX_VARIABLES_BYTES: usize = 192 << 10;

#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) session: Option<String>,
    pub(crate) profiles: Vec<String>,
    headers: Vec<(&'static str, String)>,
}

pub(crate) fn profile_header(profiles: &[String]) -> String {
    Vec::from_iter(profiles.iter().map(|name| encode(name))).join(",")
}

/// This command's variables for `X-Mcpx-Env`. The longest are left out if all would not fit.
pub(crate) fn variables_header() -> String {
    let mut variables = Vec::from_iter(Environment::default().variables().clone());
    variables.retain(|(name, _)| name != TOKEN_VARIABLE);
    let size = |(name, value): &(String, String)| to_json(&(name, value)).get().len();
    variables.sort_by_cached_key(size);
    let mut total = 0;
    let fitting = variables.into_iter().take_while(|pair| {
        total += size(pair);
        total <= MAX_VARIABLES_BYTES
    });
    BASE64_STANDARD.encode(to_json(&Variables::from_iter(fitting)).get())
}

impl Identity {
    pub(crate) fn new(flags: &CallerFlags) -> Self {
        let parent = env::var(PARENT_VARIABLE).ok();
        let session = flags
            .session
            .clone()
            .or_else(|| env::var(SESSION_VARIABLE).ok())
            .filter(|it| !it.is_empty());
        let directory = env::current_dir().unwrap_or_default();
        let directory = percent_encode(directory.as_os_str().as_bytes(), NON_ALPHANUMERIC);
        let profiles = flags.profile.iter().map(|name| name.trim().to_owned());
        let profiles = Vec::from_iter(profiles.filter(|name| !name.is_empty()));
        let switch = |is_on: bool| is_on.then(|| "true".to_owned());
        // A parent outside this process's container shows as 0.
        let program = Some(parent_id()).filter(|pid| *pid > 0);
        let headers = [
            (SESSION_HEADER, session.as_deref().map(encode)),
            (PARENT_SESSION_HEADER, parent.as_deref().map(encode)),
            (CWD_HEADER, Some(directory.to_string())),
            (PID_HEADER, program.map(|pid| pid.to_string())),
            (PROFILE_HEADER, Some(profile_header(&profiles))),
            (SKIP_DEFAULT_HEADER, switch(flags.skip_default)),
            (ALL_PROFILES_HEADER, switch(flags.all_profiles)),
        ];
        let given =
            |(name, value): (_, Option<String>)| Some((name, value.filter(|it| !it.is_empty())?));
        Self {
            session,
            profiles,
            headers: headers.into_iter().filter_map(given).collect(),
        }
    }

    /// For each request to the daemon. The values are printable ASCII.
    pub(crate) fn headers(&self) -> &[(&'static str, String)] {
        &self.headers
    }
}
