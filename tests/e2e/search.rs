use mcpx_harness::{Fake, Item, Step, World, contains, json};

use crate::column;

#[test]
fn search_puts_names_before_descriptions_and_more_words_before_fewer() {
    let fake = Fake::tools(["delete_all", "noteCount", "readNote"])
        .with(Item::tool("archive").field("description", "Puts a note away"));
    let found = World::with_server(fake)
        .mcpx(["search", "Read", "note", "--json"])
        .json();
    assert_eq!(
        column(&found, "name"),
        json!(["readNote", "noteCount", "archive"])
    );
}

#[test]
fn search_limit_caps_the_rows() {
    let world = World::with_server(Fake::tools(["get_a", "get_b", "get_c"]));
    let found = world
        .mcpx(["search", "get", "--json"])
        .env("MCPX_SEARCH_LIMIT", "2")
        .json();
    assert_eq!(column(&found, "name"), json!(["get_a", "get_b"]));
    assert_eq!(
        world.mcpx(["search", "get", "--limit", "1"]).stdout(),
        "fake.get_a()\n"
    );
    assert_eq!(world.mcpx(["search", "get"]).stdout().lines().count(), 3);
}

#[test]
fn search_words_stay_words() {
    let world = World::with_server(Fake::tools(["get_a", "get_b"]));
    let found = world.mcpx(["search", "get&limit=1 #\r\n", "--json"]).json();
    assert_eq!(column(&found, "name"), json!(["get_a", "get_b"]));
    world
        .mcpx(["search", "?"])
        .assert()
        .code(2)
        .stderr(contains("needs a word"));
}

fn described(tools: &[(&str, &str)]) -> Fake {
    let item = |(name, about): &(&str, &str)| Item::tool(name).field("description", *about);
    tools.iter().map(item).fold(Fake::new(), Fake::with)
}

fn best(world: &World, words: &str) -> String {
    let found = world.mcpx(["search", words]).stdout();
    found.split('(').next().unwrap().to_owned()
}

#[test]
fn the_tool_that_a_person_means_comes_first() {
    let tracker = described(&[
        ("create_issue_comment", "Add a comment to an issue"),
        ("list_issues", "List the issues of a GitHub repository"),
        ("create_issue", "Open a new issue in a repository"),
        ("get_file", "Get a file of a repository"),
    ]);
    let disk = described(&[
        (
            "stuffed",
            &"read a file, create an issue, list directories. ".repeat(20),
        ),
        ("get_file", "Get a file from the disk"),
        ("list_directory", "List what a folder holds"),
        ("tenki", "東京の天気を調べる"),
    ]);
    let world = World::with_servers([("tracker", tracker), ("disk", disk)]);
    for (words, expected) in [
        ("create an issue", "tracker.create_issue"),
        ("commenting on issues", "tracker.create_issue_comment"),
        ("list directories", "disk.list_directory"),
        ("how do I see what is in the folder", "disk.list_directory"),
        ("disk.get_file", "disk.get_file"),
        ("file of tracker", "tracker.get_file"),
        ("github", "tracker.list_issues"),
        ("comm", "tracker.create_issue_comment"),
        ("comemnt", "tracker.create_issue_comment"),
        ("天気", "disk.tenki"),
        ("zebra", ""),
    ] {
        assert_eq!(best(&world, words), expected, "for `{words}`");
    }
}

#[test]
fn a_tool_is_found_by_the_names_of_its_parameters() {
    let schema = json!({"type": "object", "properties": {"postalCode": {}}});
    let fake = Fake::tools(["other"]).with(Item::tool("weather").field("inputSchema", schema));
    assert_eq!(best(&World::with_server(fake), "postal"), "fake.weather");
}

#[test]
fn search_follows_a_list_that_changes() {
    let fake = Fake::tool("grow", [Step::Show("late".into())]).with(Item::tool("late").hidden());
    let world = World::with_server(fake);
    assert_eq!(best(&world, "late"), "");
    world.mcpx(["call", "fake.grow"]).stdout();
    assert_eq!(best(&world, "late"), "fake.late");
}

#[test]
fn a_short_word_is_found_inside_others_only_as_a_last_resort() {
    let world = World::with_servers([
        ("express", Fake::tools(["query_mongodb"])),
        ("forge", described(&[("merge", "Merges a PR")])),
    ]);
    assert_eq!(best(&world, "pr"), "forge.merge");
    assert_eq!(best(&world, "db"), "express.query_mongodb");
}
