//! A fake server behind OAuth, and a user who logs in to it.

use std::collections::BTreeMap;

use assert_cmd::assert::Assert;
use serde_json::Value;

use crate::process::parse_json;
use crate::{Event, Fake, Http, Process, Response, Run, Transport, Upstream, World};

/// What a browser gets from a loopback address, before it follows any redirect.
#[track_caller]
pub fn visit(url: &str) -> Response {
    let rest = url.trim().strip_prefix("http://127.0.0.1:");
    let (port, path) = (rest.and_then(|it| it.split_once('/'))).expect("a loopback URL");
    Http::tcp(&format!("127.0.0.1:{port}")).get(&format!("/{path}"))
}

/// The address to which the authorization server sends a user who agrees.
#[track_caller]
pub fn consent(url: &str) -> String {
    let response = visit(url).assert_status(302);
    response.header("location").expect("a location").to_owned()
}

impl Fake {
    /// It is on Streamable HTTP, behind an authorization server with these settings.
    #[track_caller]
    pub fn oauth(self, settings: Value) -> Self {
        let settings = serde_json::from_value(settings).expect("settings of the OAuth server");
        (self.over(Transport::Http)).script(|script| script.oauth = Some(settings))
    }
}

impl Upstream {
    /// Changes settings of its authorization server. `expire` drops `access` or `refresh` tokens.
    #[track_caller]
    pub fn change_oauth(&self, changes: Value) {
        let url = self.url();
        let (origin, _) = url.rsplit_once('/').expect("a path");
        Http::tcp(origin).post("/oauth/control", changes).ok();
    }

    /// The parameters of each request to `register`, `authorize`, `token` or `revoke`.
    pub fn oauth_requests(&self, endpoint: &str) -> Vec<BTreeMap<String, String>> {
        let heads = self.events().into_iter().filter_map(|event| match event {
            Event::Http(head) => Some(parse_json(&head)),
            _ => None,
        });
        (heads.filter(|head| head["method"] == format!("oauth/{endpoint}")))
            .map(|mut head| serde_json::from_value(head["form"].take()).expect("a form is text"))
            .collect()
    }
}

impl World {
    /// `auth login` with no browser. One that opens all the same leaves the file `opened`.
    pub fn login(&self, server: &str) -> Run {
        (self.mcpx(["auth", "login", server, "--no-browser"])).env("BROWSER", "touch opened; false")
    }

    /// Logs in by pasting, and requires success.
    #[track_caller]
    pub fn log_in(&self, server: &str) {
        self.login(server).spawn().paste(|it| it).success();
    }
}

impl Process {
    /// Where `auth login` sends the user.
    #[track_caller]
    pub fn login_url(&mut self) -> String {
        self.wait_for_stderr("response_type=code")
    }

    /// Agrees to the login, and pastes what `edit` makes of the address that this leads to.
    #[track_caller]
    pub fn paste(mut self, edit: impl FnOnce(String) -> String) -> Assert {
        let address = consent(&self.login_url());
        self.write(edit(address) + "\n");
        self.finish()
    }
}
