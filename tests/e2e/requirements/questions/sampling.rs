//! Requests for a model's message, and their results.

use mcpx_harness::Revision::{Jul2026, Nov2024, Nov2025};
use mcpx_harness::{Fake, Item, Step, Value, Via, World, claim, contains, each_revision, json};

use super::{
    SAMPLE, answers, asking, assert_declared, assert_delivered, assert_only_delivered,
    call_answering, everything, heedless, host, question_of, relayed, sampled, with, without,
    words,
};

fn conversation(messages: &[Value]) -> Value {
    json!({"messages": messages, "maxTokens": 7})
}

fn user(content: Value) -> Value {
    json!({"role": "user", "content": content})
}

fn plain() -> Value {
    conversation(&[user(words("Hello"))])
}

fn with_tools() -> Value {
    with(
        &plain(),
        "tools",
        json!([{"name": "t", "inputSchema": {"type": "object"}}]),
    )
}

/// The two ways to offer a model tools.
fn offers() -> [(&'static str, Value); 2] {
    let choice = with(&plain(), "toolChoice", json!({"mode": "auto"}));
    [("tools", with_tools()), ("choice", choice)]
}

fn tool_use(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "t", "input": {}})
}

fn tool_result(id: &str) -> Value {
    json!({"type": "tool_result", "toolUseId": id, "content": []})
}

each_revision!(sampling_is_declared, all, |revision| {
    let world = asking(revision, Step::ask_model());
    question_of(
        &mut host(&world, Nov2025),
        "fake_ask",
        &sampled(words("Hi")),
    );
    claim("requirement:client.sampling.declared");
    assert_declared(&world, revision, "sampling");
});

each_revision!(
    tools_for_the_model_are_declared,
    [Nov2025, Jul2026],
    |revision| {
        let world = asking(revision, Step::ask(SAMPLE, with_tools()));
        question_of(
            &mut host(&world, Nov2025),
            "fake_ask",
            &sampled(words("Hi")),
        );
        claim("requirement:client.sampling.tools-declared");
        assert_declared(&world, revision, "sampling/tools");
    }
);

each_revision!(
    a_caller_that_declared_no_tools_is_offered_none,
    [Nov2025, Jul2026],
    |revision| {
        let server = |revision| {
            let tools = offers()
                .map(|(name, it)| Item::tool(name).steps([heedless(revision, SAMPLE, &it)]));
            let fake = Fake::tool("plain", [Step::ask_model()]).revision(revision);
            tools.into_iter().fold(fake, Fake::with)
        };
        let world = World::with_servers([("old", server(Nov2025)), ("new", server(Jul2026))]);
        let mut mcp = world.raw_client(Via::Http, revision, json!({"sampling": {}}));
        question_of(&mut mcp, "old_plain", &sampled(words("Hi")));

        claim("requirement:server.sampling.tools-only-if-declared");
        for tool in ["old_tools", "old_choice", "new_tools", "new_choice"] {
            let params = json!({"name": tool});
            let reply = mcp.request_answering("tools/call", params, |it| panic!("asked {it}"));
            // An older server is told itself, and goes on.
            let is_refused = reply.raw.contains("did not declare");
            assert_eq!(is_refused, tool.starts_with("new"), "{reply:?}");
        }
    }
);

each_revision!(
    a_server_that_offers_undeclared_tools_gets_an_error,
    [Nov2025, Jul2026],
    |revision| {
        let tools =
            offers().map(|(name, it)| Item::tool(name).steps([heedless(revision, SAMPLE, &it)]));
        let world = World::with_server(
            tools
                .into_iter()
                .fold(Fake::new(), Fake::with)
                .revision(revision),
        );
        let assert_refused = |tool| {
            let task = world.mcpx(["ask", "begin", tool, "--sampling", "--json"]);
            let task = task.env("MCPX_ASK_WAIT", "1m").json();
            assert_eq!(task["questions"], json!([]));
            // A server that asked in a round waits for nothing, so the call itself fails.
            let told = match revision {
                Jul2026 => task["failure"].to_string(),
                _ => world.fake().messages().pop().unwrap().error().to_string(),
            };
            assert!(
                told.contains("did not declare") && told.contains("-32602"),
                "{told}"
            );
        };

        claim("requirement:client.sampling.undeclared-tools-refused");
        assert_refused("fake.tools");
        claim("requirement:client.sampling.undeclared-tool-choice-refused");
        assert_refused("fake.choice");
    }
);

each_revision!(
    tool_uses_and_their_results_stay_paired,
    [Nov2025, Jul2026],
    |revision| {
        let uses =
            json!({"role": "assistant", "content": [words("So"), tool_use("a"), tool_use("b")]});
        let results = user(json!([tool_result("b"), tool_result("a")]));
        let sound = conversation(&[uses.clone(), results.clone(), user(words("Go on"))]);
        for question in relayed(revision, SAMPLE, &sound) {
            let messages = &question["messages"];
            claim("requirement:server.sampling.tool-results-alone");
            assert_eq!(messages[1], results);
            claim("requirement:server.sampling.tool-result-has-its-use");
            assert_eq!(messages[0], uses);
            claim("requirement:server.sampling.tool-uses-answered");
            assert_eq!(*messages, sound["messages"]);
        }
    }
);

#[test]
fn a_message_keeps_its_role_and_content() {
    claim("requirement:server.sampling.role-and-content");
    for question in relayed(Jul2026, SAMPLE, &plain()) {
        assert_eq!(question["messages"], plain()["messages"]);
    }
}

#[test]
fn a_result_without_a_role_or_content_is_not_delivered() {
    let (world, sound) = (asking(Jul2026, Step::ask_model()), sampled(words("Hi")));
    let faulty = [with(&sound, "role", "system"), without(&sound, "content")];
    claim("requirement:client.sampling.role-and-content");
    assert_only_delivered(&world, Nov2025, &sound, &faulty);
}

each_revision!(
    the_model_gets_the_choice_of_tools,
    [Nov2025, Jul2026],
    |revision| {
        let told = |mode| {
            let params = with(&with_tools(), "toolChoice", json!({"mode": mode}));
            let world = asking(revision, Step::ask(SAMPLE, params));
            let answer = sampled(words("Hi"));
            question_of(&mut host(&world, Nov2025), "fake_ask", &answer)["toolChoice"].clone()
        };

        claim("requirement:client.sampling.tool-required");
        assert_eq!(told("required"), json!({"mode": "required"}));
        claim("requirement:client.sampling.tool-forbidden");
        assert_eq!(told("none"), json!({"mode": "none"}));
    }
);

each_revision!(
    nothing_is_added_to_an_answer_of_tool_results,
    [Nov2025, Jul2026],
    |revision| {
        let world = asking(revision, Step::ask(SAMPLE, with_tools()));
        let results = user(json!([tool_result("a"), tool_result("b")]));
        claim("requirement:client.sampling.tool-results-alone");
        assert_delivered(&world, &with(&results, "model", "m"));
    }
);

each_revision!(
    the_model_gets_the_servers_limit_and_hints,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let preferences = json!({"hints": [{"name": "z"}, {"name": "a"}, {"name": "m"}]});
        let params = with(&plain(), "modelPreferences", preferences.clone());
        let world = asking(revision, Step::ask(SAMPLE, params));
        let question = question_of(
            &mut host(&world, Nov2024),
            "fake_ask",
            &sampled(words("Hi")),
        );

        claim("requirement:client.sampling.hints-in-order");
        assert_eq!(question["modelPreferences"], preferences);
        if revision.is_modern() {
            claim("requirement:client.sampling.token-limit-kept");
            assert_eq!(question["maxTokens"], 7);
        }
    }
);

each_revision!(a_prompt_and_its_answer_go_nowhere_else, all, |revision| {
    let params = conversation(&[user(words("private-prompt"))]);
    let steps = [Step::ask(SAMPLE, params), Step::Text("done".into())];
    let world = World::with_server(Fake::tool("ask", steps).revision(revision));
    let answer = sampled(words("private-answer"));
    let mut bystander = world.raw_client(Via::Serve, revision, everything());
    let (asked, _) = call_answering(&mut host(&world, revision), "fake_ask", &answer);
    assert_eq!((asked.len(), answers(&world)), (1, vec![answer]));
    bystander.request("tools/list", "{}");
    world
        .mcpx(["log", "--json"])
        .assert()
        .stdout(contains("ask"));
    let files = world.state_dir().read_dir().unwrap();
    let stored = Vec::from_iter(files.flat_map(|it| std::fs::read(it.unwrap().path()))).concat();
    let stored = String::from_utf8_lossy(&stored);

    claim("requirement:server.sampling.data-kept-private");
    assert!(!stored.contains("private-prompt"));
    assert!(bystander.drain(SAMPLE).is_empty());
    claim("requirement:client.sampling.data-kept-private");
    assert!(!stored.contains("private-answer"));
});
