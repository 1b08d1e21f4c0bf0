//! The commands that show and edit config files.

use mcpx_harness::{World, json};

use super::{column_of, json_of, run, with_registry};
use crate::column;
use crate::imports::servers;

#[test]
fn servers_add_with_a_command_import_and_remove_print_json() {
    let world = World::new();
    let file = json!(world.work_dir().join(".mcpx.json"));
    assert_eq!(
        run(&world, "servers add a --json -- go far").json()["file"],
        file
    );
    assert_eq!(
        servers(&world)["a"],
        json!({"command": "go", "args": ["far"]})
    );
    world.write("host.json", r#"{"mcpServers": {"b": {"command": "x"}}}"#);
    let imported = json_of(&world, "servers import host.json");
    assert_eq!(column(&imported["servers"], "name"), json!(["b"]));
    assert_eq!(json_of(&world, "servers remove a")["file"], file);
}

#[test]
fn settings_set_get_list_and_unset_and_config_print_json() {
    let world = World::new();
    let set = json_of(&world, "settings set search.limit 3 --persist user");
    assert_eq!(set["value"], 3);
    assert_eq!(json_of(&world, "settings get search.limit"), set);
    assert!(
        json_of(&world, "settings list")
            .as_array()
            .unwrap()
            .contains(&set)
    );
    assert_eq!(json_of(&world, "config")["config"]["search"]["limit"], 3);
    let unset = json_of(&world, "settings unset search.limit --persist user");
    assert_eq!(unset["source"], "default");
}

#[test]
fn trust_takes_a_path_and_prints_json() {
    let world = World::new();
    let file = world.write(
        "other/.mcpx.json",
        r#"{"mcpServers": {"a": {"command": "x"}}}"#,
    );
    assert_eq!(column_of(&world, "trust other", "file"), json!([file]));
}

#[test]
fn registry_search_takes_words_and_it_and_show_and_add_print_json() {
    let (world, registry) = with_registry();
    assert_eq!(
        column_of(&world, "registry search notes", "name"),
        json!(["io.x/notes"])
    );
    assert!(registry.heads()[0].contains("search=notes"));
    let shown = json_of(&world, "registry show io.x/notes");
    assert_eq!(shown["server"]["name"], "io.x/notes");
    let added = json_of(&world, "registry add io.x/notes");
    assert_eq!(column(&added["servers"], "name"), json!(["notes"]));
}

#[test]
fn init_and_plugin_install_print_json() {
    let world = World::new();
    let file = json!(world.work_dir().join(".mcpx.json"));
    assert_eq!(json_of(&world, "init")["file"], file);
    let installed = json_of(&world, "plugin install --project");
    assert_eq!(
        installed["directory"],
        json!(world.work_dir().join(".opencode"))
    );
}
