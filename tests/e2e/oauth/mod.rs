//! Credentials for remote servers.

mod checks;
mod clients;
mod device;
mod fixed;
mod login;
mod machines;
mod providers;
mod renewal;
mod secrets;

use std::fs;
use std::path::PathBuf;

use mcpx_harness::{Fake, Value, World, contains};

const P256: &str = include_str!("keys/p256.pem");
pub(crate) const RUN_LOGIN: &str = "run `mcpx auth login fake`";

/// A world whose server has the tools `read` and `write`, behind OAuth with these settings.
fn guarded(settings: Value) -> World {
    World::with_server(Fake::tools(["read", "write"]).oauth(settings))
}

fn logged_in(settings: Value) -> World {
    let world = guarded(settings);
    world.log_in("fake");
    world
}

#[track_caller]
pub(crate) fn assert_works(world: &World, tool: &str) {
    let said = world.mcpx(["call", &format!("fake.{tool}")]).stdout();
    assert_eq!(said.trim(), tool);
}

#[track_caller]
pub(crate) fn assert_fails(world: &World, tool: &str, cause: &str) {
    let call = world.mcpx(["call", &format!("fake.{tool}")]);
    call.assert().code(1).stderr(contains(cause));
}

/// The login ends before the user is sent anywhere.
#[track_caller]
pub(crate) fn assert_is_refused(world: &World, cause: &str) {
    let login = world.login("fake").assert().code(1).stderr(contains(cause));
    assert!(!String::from_utf8_lossy(&login.get_output().stderr).contains("To log in"));
}

fn status(world: &World) -> Value {
    world.mcpx(["auth", "status", "fake", "--json"]).json()
}

/// One parameter of each request to an endpoint of the authorization server.
pub(crate) fn sent(world: &World, endpoint: &str, name: &str) -> Vec<String> {
    let requests = world.fake().oauth_requests(endpoint).into_iter();
    (requests.map(|mut form| form.remove(name).unwrap_or_default())).collect()
}

pub(crate) fn files_in(directory: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten();
    let inside = |path: PathBuf| {
        if path.is_dir() {
            files_in(path)
        } else {
            vec![path]
        }
    };
    entries.flat_map(|it| inside(it.unwrap().path())).collect()
}

#[track_caller]
pub(crate) fn login_file(world: &World) -> PathBuf {
    let mut files = files_in(world.state_dir().join("logins")).into_iter();
    (files.find(|it| it.extension().is_some_and(|it| it == "json"))).expect("a stored login")
}
