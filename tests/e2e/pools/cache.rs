use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use mcpx_harness::{Fake, Item, Revision, Step, World, json};

use super::keys;

fn files(world: &World) -> Vec<PathBuf> {
    let entries = fs::read_dir(world.cache_dir().join("schemas")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// What a new daemon lists, and how many processes there have been by then.
fn listed_anew(world: &World) -> (String, usize) {
    world.mcpx(["stop"]).stdout();
    let listed = world.mcpx(["ls", "fake"]).stdout();
    (listed, world.fake().pids().len())
}

#[test]
fn a_new_daemon_lists_and_searches_without_starting_a_server() {
    for revision in [Revision::Nov2025, Revision::Jul2026] {
        let fake = Fake::tools(["work"]).with(Item::prompt("advice"));
        let world = World::with_server(fake.revision(revision));
        let commands = [
            &["ls"][..],
            &["search", "work"],
            &["prompts"],
            &["resources"],
        ];
        let shown = || commands.map(|command| world.mcpx(command).stdout());
        let first = shown();
        world.mcpx(["stop"]).stdout();
        assert_eq!(shown(), first);
        assert_eq!(world.fake().pids().len(), 1);

        world.mcpx(["call", "fake.work"]).stdout();
        assert_eq!(listed_anew(&world), ("fake.work()\n".into(), 2));
    }
}

#[test]
fn refresh_a_list_change_and_a_new_environment_each_renew_the_cache() {
    let world = World::with_server(Fake::tools(["a"]));
    assert_eq!(listed_anew(&world), ("fake.a()\n".into(), 1));
    let steps = [Step::Hide("b".into()), Step::Show("c".into())];
    world.install(
        "fake",
        Fake::tool("b", steps).with(Item::tool("c").hidden()),
    );
    assert_eq!(listed_anew(&world), ("fake.a()\n".into(), 1));

    world.mcpx(["refresh"]).stdout();
    assert_eq!(listed_anew(&world), ("fake.b()\n".into(), 2));
    world.mcpx(["call", "fake.b"]).stdout();
    world.mcpx(["ls"]).stdout();
    assert_eq!(listed_anew(&world), ("fake.c()\n".into(), 3));

    world.mcpx(["stop"]).stdout();
    world.set("mcpServers.fake.env.MODE", "other");
    assert_eq!(listed_anew(&world), ("fake.b()\n".into(), 4));
}

#[test]
fn a_tool_that_the_cache_lacks_is_looked_for_afresh() {
    let world = World::with_server(Fake::tools(["old"]));
    listed_anew(&world);
    world.mcpx(["stop"]).stdout();
    world.install("fake", Fake::tools(["new"]));
    assert_eq!(world.mcpx(["call", "fake.new"]).stdout(), "new\n");
}

#[test]
fn the_cache_is_private_and_holds_no_secret_and_no_resource() {
    let tool = Item::tool("work").field("description", "Uses s3cret\"key.");
    let world = World::with_server(Fake::new().with(tool).with(Item::resource("note://diary")));
    world.set("mcpServers.fake.env.KEY", "s3cret\"key");
    world.mcpx(["resources"]).stdout();
    let first = world.mcpx(["ls", "fake"]).stdout();
    assert_eq!(listed_anew(&world), (first, 1));

    let [file] = &files(&world)[..] else {
        panic!("only the tools are stored");
    };
    assert!(!world.read(file).contains("s3cret"));
    for path in [file, file.parent().unwrap()] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_damaged_or_unwritable_cache_only_costs_a_start() {
    let world = World::with_server(Fake::tools(["work"]));
    listed_anew(&world);
    let damages: [&[u8]; 4] = [
        b"{\"version\":1,\"items\":[{\"na",
        b"{\"version\":2,\"items\":[]}",
        b"{\"version\":1,\"items\":[{}]}",
        b"\xff\0",
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        world.write(&files(&world)[0], damage);
        assert_eq!(listed_anew(&world), ("fake.work()\n".into(), index + 2));
    }
    fs::remove_dir_all(world.cache_dir().join("schemas")).unwrap();
    world.write(world.cache_dir().join("schemas"), "in the way");
    assert_eq!(listed_anew(&world).0, "fake.work()\n");
}

#[test]
fn without_its_own_variable_the_cache_is_in_the_xdg_place() {
    let world = World::with_server(Fake::tools(["work"]));
    world.mcpx(["ls"]).env_remove("MCPX_CACHE_DIR").stdout();
    assert!(world.home().join(".cache/mcpx/schemas").is_dir());
}

#[test]
fn a_listing_takes_no_instance_and_shows_nothing_of_another_session() {
    let fake = Fake::tool("grow", [Step::Show("own".into())]).with(Item::tool("own").hidden());
    let world = World::with_server(fake);
    world.set("pool.scope", "session");
    let listed = |session| world.mcpx(["ls", "--session", session]).stdout();
    listed("b");
    assert_eq!(keys(&world), json!(["spare"]));
    world.mcpx(["call", "fake.grow", "--session", "a"]).stdout();
    assert_eq!(
        ["a", "b"].map(listed),
        ["fake  2 tools\n", "fake  1 tool\n"]
    );
    assert_eq!(world.fake().pids().len(), 1);
}

#[test]
fn a_call_that_starts_a_server_renews_the_cache() {
    let world = World::with_server(Fake::tools(["kept", "old"]));
    listed_anew(&world);
    world.mcpx(["stop"]).stdout();
    world.install("fake", Fake::tools(["kept"]));
    world.mcpx(["call", "fake.kept"]).stdout();
    assert_eq!(listed_anew(&world), ("fake.kept()\n".into(), 2));

    world.set("pool.scope", "session");
    for (session, tool) in [("a", "newer"), ("b", "newest")] {
        world.install("fake", Fake::tools(["kept", tool]));
        world
            .mcpx(["call", "fake.kept", "--session", session])
            .stdout();
    }
    assert!(listed_anew(&world).0.contains("newest"));
}

#[test]
fn a_listing_from_no_directory_takes_no_directorys_place() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("pool.scope", "cwd").set("pool.max", 1);
    world.http().get("/v1/tools").ok();
    assert_eq!(keys(&world), json!(["spare"]));
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
}
