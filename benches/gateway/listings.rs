//! Warm `ls` and `search` with 50 servers of 100 tools, against the same with one.

use mcpx_harness::{Fake, Item, World, json};

use crate::timing::{compare, repeatable};

const ROUNDS: usize = 200;
const VERBS: [&str; 5] = ["get", "list", "create", "update", "delete"];

pub fn measure() {
    let (many, one) = (world_of(50), world_of(1));
    // Every tool matches the first search; none has the word of the second, as it is spelt.
    let commands: [&[&str]; 3] = [
        &["ls"],
        &["search", "create", "record"],
        &["search", "recrod"],
    ];
    for words in commands {
        compare(
            &format!("`{}` with 5,000 tools, against 100", words.join(" ")),
            ROUNDS,
            repeatable(many.mcpx(words), "server"),
            repeatable(one.mcpx(words), "server"),
        );
    }
}

fn world_of(servers: usize) -> World {
    let world = World::new();
    for server in 0..servers {
        let tools = (0..100).map(|number| tool(server, number));
        world.add_server(
            &format!("server{server}"),
            tools.fold(Fake::new(), Fake::with),
        );
    }
    world
}

fn tool(server: usize, number: usize) -> Item {
    let (verb, noun) = (
        VERBS[number % VERBS.len()],
        format!("thing{}", number / VERBS.len()),
    );
    let about = format!(
        "Use this to {verb} a {noun} record of service {server}. It checks the caller's rights \
         first, and gives the record as it then is, with its owner and the time of its last change."
    );
    let text = json!({"type": "string", "description": "As another tool gave it."});
    let properties = json!({"id": text, "owner": text, "limit": {"type": "integer"}});
    Item::tool(&format!("{verb}_{noun}"))
        .field("description", about)
        .field(
            "inputSchema",
            json!({"type": "object", "properties": properties}),
        )
}
