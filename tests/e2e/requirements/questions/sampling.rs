//! Requests for a model's message, and their results.

use mcpx_harness::Revision::{Jul2026, Nov2024, Nov2025};
use mcpx_harness::{Fake, Item, Step, Value, Via, World, claim, contains, each_revision, json};

use super::{
    ROUTES, SAMPLE, answers, asked, asked_of_all, asking, assert_declared, assert_delivered,
    everything, heedless, host_on, question_of, relayed, sampled, with, without, words,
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
    claim("requirement:client.sampling.declared");
    asked(&world, Nov2025, "fake_ask", &sampled(words("Hi")));
    assert_declared(&world, revision, "sampling");
});

each_revision!(
    tools_for_the_model_are_declared,
    [Nov2025, Jul2026],
    |revision| {
        let world = asking(revision, Step::ask(SAMPLE, with_tools()));
        claim("requirement:client.sampling.tools-declared");
        asked(&world, Nov2025, "fake_ask", &sampled(words("Hi")));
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
        let world = World::with_servers([("old", server(Nov2025)), ("young", server(Jul2026))]);
        for route in ROUTES {
            let mut mcp = route.over(world.http(), revision, json!({"sampling": {}}));
            question_of(&mut mcp, &route.params("old_plain"), &sampled(words("Hi")));

            claim("requirement:server.sampling.tools-only-if-declared");
            for tool in ["old_tools", "old_choice", "young_tools", "young_choice"] {
                let params = route.params(tool);
                let reply = mcp.request_answering("tools/call", params, |it| panic!("asked {it}"));
                // An older server is told itself, and goes on.
                let is_refused = reply.raw.contains("did not declare");
                assert_eq!(is_refused, tool.starts_with("young"), "{reply:?}");
            }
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
        claim("requirement:client.sampling.undeclared-tool-choice-refused");
        assert_refused("fake.tools");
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

        claim("requirement:server.sampling.tool-results-alone");
        claim("requirement:server.sampling.tool-result-has-its-use");
        claim("requirement:server.sampling.tool-uses-answered");
        for question in relayed(revision, SAMPLE, &sound) {
            assert_eq!(question["messages"], sound["messages"]);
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
    for answer in faulty.iter().chain([&sound]) {
        asked(&world, Nov2025, "fake_ask", answer);
    }
    assert_eq!(answers(&world), ROUTES.map(|_| sound.clone()));
}

each_revision!(
    the_model_gets_the_choice_of_tools,
    [Nov2025, Jul2026],
    |revision| {
        claim("requirement:client.sampling.tool-required");
        claim("requirement:client.sampling.tool-forbidden");
        for (mode, content) in [("required", tool_use("a")), ("none", words("Hi"))] {
            let params = with(&with_tools(), "toolChoice", json!({"mode": mode}));
            let (world, answer) = (
                asking(revision, Step::ask(SAMPLE, params)),
                sampled(content),
            );
            let questions = asked_of_all(&world, &answer);
            for question in &questions {
                assert_eq!(question["toolChoice"], json!({"mode": mode}));
            }
            assert_eq!(answers(&world), vec![answer; questions.len()]);
        }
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
    all,
    |revision| {
        let preferences = json!({"hints": [{"name": "z"}, {"name": "a"}, {"name": "m"}]});
        let params = with(&plain(), "modelPreferences", preferences.clone());
        let world = asking(revision, Step::ask(SAMPLE, params));

        claim("requirement:client.sampling.hints-in-order");
        if revision.is_modern() {
            claim("requirement:client.sampling.token-limit-kept");
        }
        for caller in [Jul2026, Nov2024] {
            for question in asked(&world, caller, "fake_ask", &sampled(words("Hi"))) {
                assert_eq!(question["modelPreferences"], preferences);
                assert_eq!(question["maxTokens"], 7);
            }
        }
    }
);

each_revision!(a_prompt_and_its_answer_go_nowhere_else, all, |revision| {
    let params = conversation(&[user(words("private-prompt"))]);
    let steps = [Step::ask(SAMPLE, params), Step::Text("done".into())];
    let world = World::with_server(Fake::tool("ask", steps).revision(revision));
    let answer = sampled(words("private-answer"));
    let mut bystander = world.raw_client(Via::Serve, revision, everything());

    claim("requirement:server.sampling.data-kept-private");
    claim("requirement:client.sampling.data-kept-private");
    for route in ROUTES {
        let mut mcp = host_on(route, &world, revision);
        question_of(&mut mcp, &route.params("fake_ask"), &answer);
    }
    assert_eq!(answers(&world), ROUTES.map(|_| answer.clone()));
    bystander.request("tools/list", "{}");
    assert!(bystander.drain(SAMPLE).is_empty());
    world
        .mcpx(["log", "--json"])
        .assert()
        .stdout(contains("ask"));
    let files = world.state_dir().read_dir().unwrap();
    let stored = Vec::from_iter(files.flat_map(|it| std::fs::read(it.unwrap().path()))).concat();
    let stored = String::from_utf8_lossy(&stored);
    assert!(!stored.contains("private-prompt") && !stored.contains("private-answer"));
});
