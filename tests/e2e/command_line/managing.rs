//! The commands that manage the daemon, its servers and their credentials.

use mcpx_harness::{Fake, World, consent, json};

use super::{column_of, json_of, run};

fn two_servers() -> World {
    World::with_servers(["one", "two"].map(|name| (name, Fake::tools(["work"]))))
}

#[test]
fn daemon_status_and_stop_print_json() {
    let world = World::new();
    let mut daemon = run(&world, "daemon --json").spawn();
    daemon.read_line();
    let pid = daemon.id();
    assert_eq!(json_of(&world, "status")["pid"], pid);
    assert_eq!(json_of(&world, "stop"), json!({"stopped": [pid]}));
    assert_eq!(daemon.json()["pid"], pid);
}

#[test]
fn refresh_and_restart_keep_to_a_server_and_print_json() {
    let world = two_servers();
    assert_eq!(column_of(&world, "refresh two", "server"), json!(["two"]));
    assert_eq!(column_of(&world, "restart two", "name"), json!(["two"]));
    assert!(world.upstream("one").pids().is_empty());
}

#[test]
fn servers_list_and_doctor_print_json() {
    let world = World::with_server(Fake::tools(["work"]));
    assert_eq!(column_of(&world, "servers list", "name"), json!(["fake"]));
    assert_eq!(json_of(&world, "doctor")["ok"], true);
}

#[test]
fn session_release_takes_an_id_and_prints_json() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("mcpServers.fake.mcpx.scope", "session");
    run(&world, "call fake.work --session theirs").stdout();
    let released = json_of(&world, "session release theirs --session mine");
    assert_eq!(released["released"], 1);
}

#[test]
fn auth_login_logout_and_the_status_of_a_server_print_json() {
    let world = World::with_server(Fake::tools(["work"]).oauth(json!({})));
    world.set("mcpServers.fake.auth", json!({"type": "oauth"}));
    let mut login = world.login("fake").args(["--json"]).spawn();
    let address = consent(&login.login_url());
    login.write(address + "\n");
    assert_eq!(login.json()["state"], "loggedIn");
    assert_eq!(json_of(&world, "auth status fake")["state"], "loggedIn");
    assert_eq!(json_of(&world, "auth logout fake")["state"], "loggedOut");
}

#[test]
fn auth_token_create_list_and_revoke_print_json() {
    let world = World::new();
    assert!(json_of(&world, "auth token create ci")["token"].is_string());
    assert_eq!(column_of(&world, "auth token list", "name"), json!(["ci"]));
    assert_eq!(json_of(&world, "auth token revoke ci")["name"], "ci");
}
