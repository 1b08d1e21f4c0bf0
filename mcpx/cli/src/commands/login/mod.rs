//! `auth login`, `auth logout` and `auth status`. They ask no daemon: each reads the same files.

mod answers;

use std::sync::Arc;

use mcpx_api::{AuthState, AuthStatus};
use mcpx_config::{Auth, Launch, Server};
use mcpx_oauth::Account;
use tokio::runtime::Runtime;

use self::answers::{Answers, Arrival};
use super::App;
use crate::error::{Error, Result};
use crate::output;

impl App {
    pub(super) fn log_in(&self, name: &str, no_browser: bool, scopes: &[String]) -> Result {
        let (server, runtime) = (self.configured(name)?, runtime()?);
        let account = self.account(&server)?;
        let words = scopes.iter().flat_map(|it| it.split_whitespace());
        let scopes = Vec::from_iter(words.map(str::to_owned));
        let outcome = if account.is_machine() {
            runtime
                .block_on(account.log_in_as_machine(&scopes))
                .map_err(Into::into)
        } else {
            ask_user(&runtime, &account, no_browser, &scopes)
        };
        outcome.map_err(Error::cannot(&format!("log in to `{}`", server.name)))?;
        (self.format).show(&self.standing(&server), |it| {
            format!("Logged in to {}.", output::inert(&it.server))
        })
    }

    pub(super) fn log_out(&self, name: &str) -> Result {
        let server = self.configured(name)?;
        let outcome = runtime()?.block_on(self.account(&server)?.log_out());
        let action = format!("log out of `{}`", server.name);
        if let Some(cause) = outcome.map_err(Error::cannot(&action))? {
            output::warn(format!("the tokens are deleted, but not revoked: {cause}"));
        }
        (self.format).show(&self.standing(&server), |it| {
            format!("Logged out of {}.", output::inert(&it.server))
        })
    }

    pub(super) fn login_status(&self, name: Option<&str>) -> Result {
        if let Some(name) = name {
            let status = self.standing(&self.configured(name)?);
            return (self.format).show(&status, |it| output::table([cells(it)]));
        }
        let servers = self.local.sources.load()?.servers;
        let has_url = |it: &&Server| it.written.last().is_some_and(|last| last.contains("://"));
        let remote = (servers.iter().filter(|it| !it.disabled)).filter(|it| match &it.launch {
            Ok(launch) => matches!(launch, Launch::Remote(_)),
            Err(_) => has_url(it),
        });
        let rows = Vec::from_iter(remote.map(|server| self.standing(server)));
        self.format.list(&rows, "No server has a `url`.", cells)
    }

    fn configured(&self, name: &str) -> Result<Server> {
        let servers = self.local.sources.load()?.servers;
        let found = (servers.iter().find(|it| it.name == name))
            .or_else(|| servers.iter().find(|it| it.namespace == name));
        Ok((found.cloned()).ok_or_else(|| mcpx_config::Error::NoSuchServer(name.to_owned()))?)
    }

    fn account(&self, server: &Server) -> Result<Arc<Account>> {
        let cause = match &server.launch {
            Ok(Launch::Remote(remote)) => match &remote.auth {
                None if remote.is_authorized_by_headers() => {
                    "has no login while its `headers` hold `Authorization`".to_owned()
                }
                None | Some(Auth::OAuth(_)) => {
                    match Account::new(remote, &self.local.state.logins()) {
                        Ok(account) => return Ok(account),
                        Err(error) => format!("cannot be used: {error}"),
                    }
                }
                Some(fixed) => format!("has no login: its `auth` is of the type {}", fixed.kind()),
            },
            Ok(Launch::Api(_)) => "has no login: an API takes credentials in `auth`".to_owned(),
            Ok(Launch::Program(_) | Launch::Adapter(_)) => {
                "has no login: it is a program, which takes credentials in `env`".to_owned()
            }
            Err(cause) => format!("cannot be used: {cause}"),
        };
        Err(Error::usage(format!("server `{}` {cause}", server.name)))
    }

    fn standing(&self, server: &Server) -> AuthStatus {
        let fixed_kind = match &server.launch {
            Ok(Launch::Remote(remote)) => match &remote.auth {
                None => remote.is_authorized_by_headers().then_some("header"),
                Some(Auth::OAuth(_)) => None,
                Some(fixed) => Some(fixed.kind()),
            },
            _ => None,
        };
        let status = match (&server.launch, fixed_kind) {
            (Ok(Launch::Program(_)), _) => Ok(AuthStatus::default()),
            (_, None) => (self.account(server).map_err(|error| error.message))
                .and_then(|account| account.status().map_err(|error| error.to_string())),
            (_, Some(kind)) => Ok(AuthStatus {
                kind: Some(kind.to_owned()),
                state: AuthState::Configured,
                ..AuthStatus::default()
            }),
        };
        let failed = |cause| AuthStatus {
            state: AuthState::Failed,
            error: Some(cause),
            ..AuthStatus::default()
        };
        AuthStatus {
            server: server.name.clone(),
            ..status.unwrap_or_else(failed)
        }
    }
}

fn runtime() -> Result<Runtime> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    (builder.enable_all().build()).map_err(Error::cannot("start a runtime"))
}

fn ask_user(
    runtime: &Runtime,
    account: &Arc<Account>,
    no_browser: bool,
    scopes: &[String],
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let answers = Answers::listen(account.redirect_port(), account.registered_port())?;
    let login = runtime.block_on(account.begin_login(answers.port, scopes))?;
    // An issuer that has forgotten a client tells the user alone, and sends no answer here.
    if login.reuses_client {
        output::note(format!(
            "If the page does not know the client, run `{}` and log in again.",
            account.command("logout")
        ));
    }
    if no_browser {
        output::note(format!(
            "To log in, open this in any browser:\n\n{}\n",
            login.url
        ));
        answers.ask_for_paste();
    } else {
        output::note(format!(
            "To log in, go on in your browser, at:\n\n{}\n",
            login.url
        ));
        answers.open_browser(&login.url);
    }
    loop {
        match answers.next() {
            Some(Arrival::Visit(visit)) if login.is_answered_by(&visit.address) => {
                let outcome = runtime.block_on(login.finish(&visit.address));
                match outcome {
                    Ok(()) => visit.reply(200, "You are logged in, and can close this page."),
                    Err(_) => visit.reply(400, "The login failed. The terminal says why."),
                }
                return Ok(outcome?);
            }
            // Any page can send a browser here, which must not end the login.
            Some(Arrival::Visit(visit)) => visit.reply(400, "No login waits for this answer."),
            Some(Arrival::Pasted(address)) => return Ok(runtime.block_on(login.finish(&address))?),
            Some(Arrival::NoBrowser) => {
                output::note("No browser opened, so open that address yourself.");
                answers.ask_for_paste();
            }
            Some(Arrival::NoInput) => return Err("no address was pasted".into()),
            None => return Err("no answer came in ten minutes".into()),
        }
    }
}

fn cells(status: &AuthStatus) -> [String; 4] {
    let login = format!(
        "run `mcpx auth login {}`",
        output::shell_word(&status.server)
    );
    let mut facts = Vec::from_iter(status.issuer.iter().map(|it| format!("at {it}")));
    facts.extend((!status.scopes.is_empty()).then(|| format!("for {}", status.scopes.join(" "))));
    let end = status.expires_at.iter().filter(|_| !status.renewable);
    facts.extend(end.map(|end| format!("until {end}")));
    let (state, detail) = match status.state {
        AuthState::NotAsked => ("no login asked for", String::new()),
        AuthState::Configured => ("configured", String::new()),
        AuthState::LoggedIn => ("logged in", facts.join(", ")),
        AuthState::LoggedOut => ("logged out", login),
        AuthState::Expired => ("expired", login),
        AuthState::NeedsScope => {
            let missing = status.missing_scopes.join(" ");
            ("needs scope", format!("{missing}: {login}"))
        }
        AuthState::Failed => ("failed", status.error.clone().unwrap_or_default()),
    };
    let kind = status.kind.as_deref().unwrap_or("-");
    [&*status.server, kind, state, &*detail].map(str::to_owned)
}
