//! The caller that a command stands for, as the headers that describe it to the daemon.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{
    ALL_PROFILES_HEADER, PARENT_SESSION_HEADER, PID_HEADER, PROFILE_HEADER, SESSION_HEADER,
    SKIP_DEFAULT_HEADER, TRACE_VARIABLE,
};
use mcpx_wire::to_json;
use percent_encoding::NON_ALPHANUMERIC;
use serde::Serializer;

use crate::client::percent_encode;
use crate::tree::CallerFlags;

const SESSION_VARIABLE: &str = "MCPX_SESSION_ID";
const PARENT_VARIABLE: &str = "MCPX_PARENT_SESSION_ID";
pub(crate) const TOKEN_VARIABLE: &str = "MCPX_TOKEN";
/// The variables that describe one caller, which a daemon must not inherit.
pub(crate) const CALLER_VARIABLES: [&str; 4] = [
    SESSION_VARIABLE,
    PARENT_VARIABLE,
    TOKEN_VARIABLE,
    TRACE_VARIABLE,
];
/// The most JSON in `X-Mcpx-Env`. In base64, it leaves room in a request's head for the settings.
const MAX_VARIABLES_BYTES: usize = 192 << 10;

#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) session: Option<String>,
    pub(crate) profiles: Vec<String>,
    /// The current directory, percent-encoded.
    pub(crate) directory: String,
    /// The other headers of each request. Their values are printable ASCII.
    pub(crate) headers: Vec<(&'static str, String)>,
}

pub(crate) fn profile_header(profiles: &[String]) -> String {
    let names: Vec<_> = profiles.iter().map(|name| percent_encode(name)).collect();
    names.join(",")
}

/// This command's variables for `X-Mcpx-Env`. The longest are left out if all would not fit.
pub(crate) fn variables_header() -> String {
    let pairs = mcpx_config::own_variables();
    let mut pairs: Vec<_> = pairs.filter(|(name, _)| *name != TOKEN_VARIABLE).collect();
    let mut json = to_object(&pairs);
    if json.len() > MAX_VARIABLES_BYTES {
        let (size, mut total) = (|pair: &(&str, &str)| to_json(pair).get().len(), 0);
        pairs.sort_by_cached_key(size);
        pairs.retain(|pair| {
            total += size(pair);
            total <= MAX_VARIABLES_BYTES
        });
        json = to_object(&pairs);
    }
    BASE64_STANDARD.encode(json)
}

fn to_object(pairs: &[(&str, &str)]) -> Vec<u8> {
    let mut json = serde_json::Serializer::new(Vec::new());
    json.collect_map(pairs.iter().copied())
        .expect("every key is a string");
    json.into_inner()
}

impl Identity {
    pub(crate) fn new(flags: &CallerFlags) -> Self {
        let parent = env::var(PARENT_VARIABLE).ok();
        let session = flags.session.clone();
        let session = session.or_else(|| env::var(SESSION_VARIABLE).ok());
        let directory = env::current_dir().unwrap_or_default();
        let directory = directory.as_os_str().as_bytes();
        let profiles = flags.profile.iter().map(|name| name.trim().to_owned());
        let profiles: Vec<_> = profiles.filter(|name| !name.is_empty()).collect();
        let switch = |is_on: bool| is_on.then(|| "true".to_owned());
        // A parent outside this process's container shows as 0.
        let parent_pid = Some(parent_id()).filter(|pid| *pid > 0);
        let headers = [
            (SESSION_HEADER, session.as_deref().map(percent_encode)),
            (PARENT_SESSION_HEADER, parent.as_deref().map(percent_encode)),
            (PID_HEADER, parent_pid.map(|pid| pid.to_string())),
            (PROFILE_HEADER, Some(profile_header(&profiles))),
            (SKIP_DEFAULT_HEADER, switch(flags.skip_default)),
            (ALL_PROFILES_HEADER, switch(flags.all_profiles)),
        ];
        let headers = headers.map(|(name, value)| (name, value.unwrap_or_default()));
        Self {
            session: session.filter(|id| !id.is_empty()),
            profiles,
            directory: percent_encoding::percent_encode(directory, NON_ALPHANUMERIC).to_string(),
            headers: headers
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        }
    }
}
