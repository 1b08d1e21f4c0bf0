//! What `mcpx_search` finds for plain requests, and in how few tokens.

use mcpx_harness::{Fake, Item, Mcp, Step, Value, World, json};

/// 600 tokens, at the three bytes that one of a signature takes.
const MAX_BYTES: usize = 1800;

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let is_data = |line: &&str| !line.is_empty() && !line.starts_with('#');
    text.lines().filter(is_data)
}

fn tool(line: &str) -> Item {
    let (name, rest) = line.split_once('(').unwrap();
    let (parameters, description) = rest.split_once(") ").unwrap();
    let (mut properties, mut required) = (json!({}), Vec::new());
    for parameter in parameters.split_whitespace() {
        let (key, kind) = parameter.split_once(':').unwrap_or((parameter, "string"));
        properties[key.trim_end_matches('?')] = json!({"type": kind});
        required.extend((!key.ends_with('?')).then_some(key));
    }
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let tool = Item::tool(name).field("description", description);
    tool.field("inputSchema", schema)
}

fn catalogue() -> World {
    let sections = include_str!("catalogue.txt").split("\n[").skip(1);
    World::with_servers(sections.map(|section| {
        let (name, tools) = section.split_once(']').unwrap();
        (name, lines(tools).map(tool).fold(Fake::new(), Fake::with))
    }))
}

fn search(mcp: &mut Mcp, arguments: Value) -> String {
    let answer = mcp.call("mcpx_search", arguments).text().to_owned();
    assert!(answer.len() <= MAX_BYTES, "{answer}");
    answer
}

fn names(answer: &str) -> Vec<&str> {
    let signatures = answer.lines().filter_map(|line| line.split_once('('));
    signatures.map(|(name, _)| name).collect()
}

fn assert_21_of_24_are_in_the_top_three(requests: &str) {
    let world = catalogue();
    let (mut mcp, mut misses) = (world.mcp(), Vec::new());
    assert_eq!(lines(requests).count(), 24);
    for line in lines(requests) {
        let (request, wanted) = line.split_once(": ").unwrap();
        let answer = search(&mut mcp, json!({"query": request, "limit": 3}));
        let found = names(&answer);
        if !wanted.split(' ').any(|tool| found.contains(&tool)) {
            misses.push(format!("{request}: {found:?}"));
        }
    }
    println!("{} of 24; the misses: {misses:#?}", 24 - misses.len());
    assert!(misses.len() <= 3);
}

#[test]
fn the_requests_that_the_ranking_was_tuned_on_find_their_tools() {
    assert_21_of_24_are_in_the_top_three(include_str!("tuning.txt"));
}

#[test]
fn the_held_out_requests_find_their_tools() {
    assert_21_of_24_are_in_the_top_three(include_str!("held-out.txt"));
}

#[test]
fn a_model_gets_five_hits_unless_it_or_the_setting_says_otherwise() {
    let tools = (1..=7).map(|number| Item::tool(&format!("get_{number}")));
    let world = World::with_server(tools.fold(Fake::new(), Fake::with));
    let count = |arguments| names(&search(&mut world.mcp(), arguments)).len();
    assert_eq!(count(json!({"query": "get"})), 5);
    assert_eq!(count(json!({"query": "get", "limit": 6})), 6);
    assert_eq!(count(json!({"query": "zebra"})), 0);
    world.set("search.limit", 2);
    assert_eq!(count(json!({"query": "get"})), 2);
}

#[test]
fn a_deprecated_tool_is_marked_and_comes_after_its_successor_unless_it_is_named() {
    let old = tool("read_file(path) Reads a file. DEPRECATED: use read_text_file.");
    let new = tool("read_text_file(path tail?:number) Reads a file. It is text.");
    let world = World::with_server(Fake::new().with(old).with(new));
    let answer = search(&mut world.mcp(), json!({"query": "read a file"}));
    assert_eq!(
        Vec::from_iter(answer.lines().take(2)),
        [
            "fake.read_text_file({path: string, tail?: number}) // Reads a file",
            "fake.read_file({path: string}) [deprecated] // Reads a file",
        ]
    );
    let named = search(&mut world.mcp(), json!({"query": "read_file"}));
    assert_eq!(names(&named)[0], "fake.read_file");
}

#[test]
fn an_answer_keeps_its_budget_whatever_the_servers_say() {
    let optional: String = (0..200).map(|number| format!("a{number}? ")).collect();
    let about = "word ".repeat(500);
    let tools = (0..30).map(|number| tool(&format!("get_{number}({optional}zone) {about}")));
    let wordy = tools.fold(Fake::new(), Fake::with);
    let wordy = wordy.script(|script| script.instructions = Some("é".repeat(9000)));
    let broken = Fake::new().on_start([Step::Stderr("no ".repeat(900)), Step::Exit(1)]);
    let world = World::with_servers([("wordy", wordy), ("broken", broken)]);
    let answer = search(&mut world.mcp(), json!({"query": "get", "limit": 30}));
    let start = "wordy.get_0({zone: string, a0?: string, ";
    assert!(answer.starts_with(start), "{answer}");
    for part in ["…})", "that did not fit", "> éé", "server `broken`"] {
        assert!(answer.contains(part), "{answer}");
    }
}
