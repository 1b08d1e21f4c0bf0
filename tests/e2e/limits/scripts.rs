//! Scripts, their diagnosis, recipes and artifacts.

use mcpx_harness::{Fake, Item, MockServer, World, json};

use super::{KIB, MIB, count, padded, redirecting_site, refuses};
use crate::diagnose::diagnostics;
use crate::sandbox::{exec, under};

#[test]
fn source_of_1_mib_is_diagnosed_and_longer_source_runs_without_a_preflight() {
    let world = World::new();
    let run = |command: &str, bytes| {
        let source = padded("emit('ran'); if (!Date.now()) tools.nobody.work()", bytes);
        world.mcpx([command, "-"]).stdin(source)
    };
    (run("diagnose", MIB).assert().code(1)).stdout(mcpx_harness::contains("nobody"));
    refuses(run("diagnose", MIB + 1), 1, "the limit of 1 MiB");
    refuses(run("exec", MIB), 1, "did not run");
    assert_eq!(run("exec", MIB + 1).stdout(), "\"ran\"\n");
}

#[test]
fn a_script_gets_100_diagnostics() {
    let world = World::new();
    for calls in [100, 101] {
        let found = diagnostics(&world, &"tools.nobody.work();\n".repeat(calls));
        assert_eq!((count(&found), &found[99]["line"]), (100, &json!(100)));
    }
}

#[test]
fn a_literal_is_diagnosed_to_16_levels() {
    let schema = json!({"type": "object", "properties": {"a": {"$ref": "#"}}});
    let world = World::with_server(Fake::new().with(Item::tool("t").field("inputSchema", schema)));
    for (levels, found) in [(16, 1), (17, 0)] {
        let literal = "{a:".repeat(levels) + "1" + &"}".repeat(levels);
        let source = format!("tools.fake.t({literal})");
        assert_eq!(count(&diagnostics(&world, &source)), found, "{levels}");
    }
}

#[test]
fn a_recipe_may_have_100_parameters() {
    let world = World::new();
    let save = |params| {
        let lines = (1..=params).map(|it| format!("// @param p{it}:number = {it}\n"));
        world.mcpx([
            "recipes",
            "save",
            "wide",
            &(String::from_iter(lines) + "@p100"),
        ])
    };
    refuses(save(101), 2, "100 parameters");
    save(100).stdout();
    assert_eq!(world.mcpx(["recipes", "run", "wide"]).stdout(), "100\n");
}

#[test]
fn a_models_answer_may_be_1_mib() {
    let world = World::new();
    let prompt = |bytes| {
        let answer = json!({"choices": [{"message": {"content": "emit('drafted')"}}]});
        let model = MockServer::start(move |_| format!("200 OK\r\n\r\n{}", padded(&answer, bytes)));
        world.set("prompt.modelUrl", model.url);
        world.mcpx(["prompt", "anything"])
    };
    refuses(prompt(MIB + 1), 1, "the limit of 1 MiB");
    assert!(prompt(MIB).stdout().contains("emit('drafted')"));
}

#[test]
fn output_may_reach_its_limit() {
    let world = World::new();
    let print = |bytes: usize| {
        let source = format!("console.log('x'.repeat({}))", bytes - "\n".len());
        exec(&world, &source).args(["--exec-max-output", "1000"])
    };
    assert_eq!(print(1000).stdout().len(), 1000);
    refuses(print(1001), 1, "output passed the limit");
}

#[test]
fn a_result_stays_inline_up_to_its_limit() {
    let world = World::new();
    let result = |bytes| {
        let request = json!({"source": format!("'x'.repeat({bytes})")});
        world.http().post("/v1/exec", request).ok()["result"].take()
    };
    assert_eq!(result(64 * KIB), "x".repeat(64 * KIB));
    assert_eq!(result(64 * KIB + 1)["size"], 64 * KIB + 1);
}

#[test]
fn a_fetch_may_be_redirected_20_times() {
    let (world, site) = (World::new(), redirecting_site());
    let fetch = |times| {
        let source = format!("(await fetch('{}/{times}')).text()", site.url);
        under("net", &world, &source)
    };
    assert_eq!(fetch(20).stdout(), "arrived\n");
    refuses(fetch(21), 1, "TypeError: fetch failed: over 20 redirects");
}

#[test]
fn the_message_of_an_error_is_cut_at_64_kib() {
    let world = World::new();
    for bytes in [64 * KIB, 64 * KIB + 1] {
        let source = format!("throw new Error('\\x25'.repeat({bytes}))");
        let whole = world
            .http()
            .post("/v1/exec", json!({"source": source}))
            .ok();
        assert_eq!(whole["error"].to_string().matches('%').count(), 64 * KIB);
    }
}

#[test]
fn artifacts_may_fill_their_quota() {
    let world = World::new();
    world.set("artifacts.quota", "1000");
    let put = |bytes| {
        let artifact = json!({"name": "a", "text": "x".repeat(bytes)});
        world.http().post("/v1/artifacts", artifact)
    };
    put(244).ok();
    put(501).assert_status(413);
    put(500).ok();
}

#[test]
fn an_artifact_past_47_mib_is_refused_on_v1_too() {
    let world = World::new();
    // Without the limit, this would refuse it in other words, and spare the disk.
    world.set("artifacts.quota", "1kB");
    let artifact = format!(r#"{{"name":"a","text":"{}"}}"#, "x".repeat(47 * MIB + 1));
    let refusal = world.http().post("/v1/artifacts", artifact);
    assert!(
        refusal
            .assert_status(413)
            .text()
            .contains("limit of 47 MiB")
    );
}
