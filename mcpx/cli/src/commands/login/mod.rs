//! `auth login`, `auth logout` and `auth status`. They work on the daemon's files, without it.

mod redirect;

use std::sync::Arc;

use mcpx_api::{AuthState, AuthStatus};
use mcpx_config::{Auth, Launch, Server};
use mcpx_oauth::{Account, Flow};
use tokio::runtime::Runtime;

use self::redirect::{Event, RedirectListener};
use super::servers::find_by_name;
use super::{App, new_runtime};
use crate::error::{Cause, Error, Result};
use crate::output;
use crate::tree::Login;

impl App {
    pub(super) fn log_in(&self, login: &Login) -> Result {
        let (server, runtime) = (self.find_server(&login.server)?, new_runtime()?);
        let account = self.account(&server)?;
        let scopes = login.scope.join(" ");
        let scopes: Vec<_> = scopes.split_whitespace().map(str::to_owned).collect();
        if login.device && account.is_machine() {
            let cause = "has client credentials, which need no user and so no `--device`";
            return Err(Error::usage(format!("server `{}` {cause}", server.name)));
        }
        let outcome = if account.is_machine() {
            let outcome = runtime.block_on(account.log_in_as_machine(&scopes));
            outcome.map_err(Into::into)
        } else {
            log_in_as_user(&runtime, &account, login, &scopes)
        };
        outcome.map_err(Error::cannot(&format!("log in to `{}`", server.name)))?;
        let text = format!("Logged in to {}.", output::inert(&server.name));
        self.show(&self.auth_status(&server), |_| text)
    }

    pub(super) fn log_out(&self, name: &str) -> Result {
        let server = self.find_server(name)?;
        let outcome = new_runtime()?.block_on(self.account(&server)?.log_out());
        let action = format!("log out of `{}`", server.name);
        if let Some(cause) = outcome.map_err(Error::cannot(&action))? {
            output::warn(format!("the tokens are deleted, but not revoked: {cause}"));
        }
        let text = format!("Logged out of {}.", output::inert(&server.name));
        self.show(&self.auth_status(&server), |_| text)
    }

    pub(super) fn login_status(&self, name: Option<&str>) -> Result {
        if let Some(name) = name {
            let status = self.auth_status(&self.find_server(name)?);
            return self.show(&status, |status| output::table([cells(status)]));
        }
        let servers = self.context.sources.load()?.servers;
        let is_remote = |server: &&Server| match &server.launch {
            _ if server.disabled => false,
            Ok(launch) => matches!(launch, Launch::Remote(_)),
            Err(_) => matches!(server.written.last(), Some(word) if word.contains("://")),
        };
        let remote = servers.iter().filter(is_remote);
        let rows: Vec<_> = remote.map(|server| self.auth_status(server)).collect();
        self.list(&rows, "No server has a `url`.", cells)
    }

    fn find_server(&self, name: &str) -> Result<Server> {
        let servers = self.context.sources.load()?.servers;
        let found = find_by_name(&servers, name);
        let missing = || mcpx_config::Error::NoSuchServer(name.to_owned());
        Ok(found.ok_or_else(missing)?.clone())
    }

    fn account(&self, server: &Server) -> Result<Arc<Account>> {
        let cause = match &server.launch {
            Ok(Launch::Remote(remote)) => match &remote.auth {
                None if remote.is_authorized_by_headers() => {
                    "has no login while its `headers` hold `Authorization`".to_owned()
                }
                None | Some(Auth::OAuth(_)) => {
                    match Account::new(remote, &self.context.state.logins()) {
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

    fn auth_status(&self, server: &Server) -> AuthStatus {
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
            (_, None) => self
                .account(server)
                .and_then(|account| account.status().map_err(Error::failure)),
            (_, Some(kind)) => Ok(AuthStatus {
                kind: Some(kind.to_owned()),
                state: AuthState::Configured,
                ..AuthStatus::default()
            }),
        };
        let failed = |cause: Error| AuthStatus {
            state: AuthState::Failed,
            error: Some(cause.to_string()),
            ..AuthStatus::default()
        };
        AuthStatus {
            server: server.name.clone(),
            ..status.unwrap_or_else(failed)
        }
    }
}

fn log_in_as_user(
    runtime: &Runtime,
    account: &Arc<Account>,
    flags: &Login,
    scopes: &[String],
) -> Result<(), Cause> {
    let listen = || RedirectListener::listen(account.redirect_port(), account.registered_port());
    let listener = (!flags.device).then(listen).transpose()?;
    let port = listener.as_ref().map(|listener| listener.port);
    let login = match runtime.block_on(account.begin_login(port, scopes))? {
        Flow::Browser(login) => login,
        Flow::Device(login) => {
            let (url, code) = (&login.url, &login.user_code);
            output::note(format!(
                "To log in, open this in any browser, and enter the code {code}:\n\n{url}\n"
            ));
            return Ok(runtime.block_on(login.finish())?);
        }
    };
    let listener = listener.expect("a login by browser has a port");
    // An issuer that refuses the redirect address cannot send the browser back to say so.
    if login.has_own_client {
        output::note(
            "If the page refuses the redirect address or the resource, set `auth.redirectUri`, or \
             `auth.resource` to false.",
        );
    }
    // An issuer that has forgotten a client tells the user alone, and sends no answer here.
    if login.reuses_client {
        output::note(format!(
            "If the page does not know the client, run `{}` and log in again.",
            account.command("logout")
        ));
    }
    let url = &login.url;
    if flags.no_browser {
        output::note(format!("To log in, open this in any browser:\n\n{url}\n"));
        listener.ask_for_paste();
    } else {
        output::note(format!(
            "To log in, continue in your browser at:\n\n{url}\n"
        ));
        listener.open_browser(url);
        if !login.returns_here {
            listener.ask_for_paste();
        }
    }
    loop {
        match listener.next() {
            Some(Event::Request(request)) if login.is_answered_by(&request.address) => {
                let outcome = runtime.block_on(login.finish(&request.address));
                match outcome {
                    Ok(()) => request.reply(200, "You are logged in, and can close this page."),
                    Err(_) => request.reply(400, "The login failed. The terminal says why."),
                }
                return Ok(outcome?);
            }
            // Any page can send a browser here, which must not end the login.
            Some(Event::Request(request)) => {
                request.reply(400, "This request does not belong to a login in progress.")
            }
            Some(Event::Pasted(address)) => return Ok(runtime.block_on(login.finish(&address))?),
            Some(Event::NoBrowser) => {
                output::note("No browser opened, so open that address yourself.");
                if login.returns_here {
                    listener.ask_for_paste();
                }
            }
            Some(Event::NoInput) => return Err("no address was pasted".into()),
            None => return Err("the browser did not come back within ten minutes".into()),
        }
    }
}

fn cells(status: &AuthStatus) -> [String; 4] {
    let server = output::shell_word(&status.server);
    let login = format!("run `mcpx auth login {server}`");
    let mut facts = Vec::from_iter(status.issuer.as_ref().map(|issuer| format!("at {issuer}")));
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
