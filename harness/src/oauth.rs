//! The methods that put a fake server behind OAuth, and that log in to it as a user would.

use std::collections::BTreeMap;

use assert_cmd::assert::Assert;
use serde_json::Value;

use crate::client::http::{Http, Response};
use crate::fake::{Fake, Transport};
use crate::process::Process;
use crate::run::Run;
use crate::upstream::Upstream;
use crate::world::World;

/// Requests a loopback URL as a browser would, without following a redirect.
#[track_caller]
pub fn visit(url: &str) -> Response {
    let rest = url.trim().strip_prefix("http://127.0.0.1:");
    let parts = rest.and_then(|rest| rest.split_once('/'));
    let (port, path) = parts.expect("a loopback URL");
    Http::tcp(&format!("127.0.0.1:{port}")).get(&format!("/{path}"))
}

/// The URL to which the authorization server redirects a user who consents.
#[track_caller]
pub fn consent(url: &str) -> String {
    let response = visit(url).assert_status(302);
    response.header("location").expect("a location").to_owned()
}

impl Fake {
    /// Puts the fake on Streamable HTTP, behind an authorization server with these settings.
    #[track_caller]
    pub fn oauth(self, settings: Value) -> Self {
        let settings = serde_json::from_value(settings).expect("settings of the OAuth server");
        self.over(Transport::Http)
            .script(|script| script.oauth = Some(settings))
    }
}

impl Upstream {
    /// Changes the authorization server's settings. `expire` drops `access` or `refresh` tokens.
    #[track_caller]
    pub fn change_oauth(&self, changes: Value) {
        let url = self.url();
        let (origin, _) = url.rsplit_once('/').expect("a path");
        Http::tcp(origin).post("/oauth/control", changes).ok();
    }

    /// The parameters of each request to `register`, `authorize`, `token` or `revoke`.
    pub fn oauth_requests(&self, endpoint: &str) -> Vec<BTreeMap<String, String>> {
        let heads = self.heads().into_iter();
        heads
            .filter(|head| head["method"] == format!("oauth/{endpoint}"))
            .map(|mut head| serde_json::from_value(head["form"].take()).expect("a form is text"))
            .collect()
    }
}

impl World {
    /// A run of `auth login --no-browser`. If it opens a browser anyway, the file `opened` appears.
    pub fn login(&self, server: &str) -> Run {
        self.mcpx(["auth", "login", server, "--no-browser"])
            .env("BROWSER", "touch opened; false")
    }

    /// Logs in by pasting, and requires success.
    #[track_caller]
    pub fn log_in(&self, server: &str) {
        self.login(server).spawn().paste(|url| url).success();
    }
}

impl Process {
    /// The authorization URL that `auth login` prints.
    #[track_caller]
    pub fn login_url(&mut self) -> String {
        self.wait_for_stderr("response_type=code")
    }

    /// Consents to the login, and pastes the redirect URL after passing it through `edit`.
    #[track_caller]
    pub fn paste(mut self, edit: impl FnOnce(String) -> String) -> Assert {
        let address = consent(&self.login_url());
        self.write(edit(address) + "\n");
        self.finish()
    }
}
