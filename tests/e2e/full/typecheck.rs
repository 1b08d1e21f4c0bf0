//! `--typecheck`, with the real tsc and deno.

use mcpx_harness::{Fake, Item, Run, Step, Value, World, contains, gap, json};

use super::{installed, node_path};

const GOOD: &str =
    "const found = await tools.fake.get_it({ n: seven });\nreturn [found].map((it) => it.n)";
const IMPORTING: &str = "import { one } from './lib';\nawait tools.fake.get_it({ n: one })";

fn world(runtimes: Value) -> World {
    let schema = json!({"type": "object", "properties": {"n": {"type": "number"}}});
    let tool = Item::tool("get-it")
        .field("inputSchema", schema)
        .steps([Step::Echo]);
    let world = World::with_server(Fake::new().with(tool));
    world
        .set("script.runtimes", runtimes)
        .set("script.prefix", "const seven = 7");
    world
}

fn checked(world: &World, source: &str) -> Run {
    world.write("s.ts", source);
    let run = world.mcpx(["run", "s.ts", "--typecheck"]);
    run.env("PATH", node_path().parent().unwrap())
}

fn catches_a_wrong_type(world: &World, side: &[&str]) {
    world.write("lib.ts", "export const one = 'one'");
    let refused = checked(world, IMPORTING).args(side).assert().code(1);
    refused
        .stderr(contains("s.ts:2:27"))
        .stderr(contains("not assignable to type 'number'"));
    assert!(world.fake().received("tools/call").is_empty());
    assert_eq!(checked(world, GOOD).args(side).stdout(), "[7]\n");
}

fn with_tsc() -> World {
    world(json!({"tsc": installed("node_modules/.bin/tsc")}))
}

#[test]
fn tsc_checks_a_local_script() {
    catches_a_wrong_type(&with_tsc(), &[]);
}

#[test]
fn tsc_checks_a_remote_script_and_reads_no_file_for_it() {
    let world = with_tsc();
    catches_a_wrong_type(&world, &["--remote"]);
    let file = world.write("private.ts", "export type Word = 'hidden'");
    let source = format!(
        "import type {{ Word }} from {};\nconst it: Word = 1",
        json!(file)
    );
    let whole = world
        .http()
        .post(
            "/v1/exec",
            json!({"source": source, "options": {"typecheck": true}}),
        )
        .ok();
    assert_eq!(whole["exitCode"], 1);
    assert!(
        !whole.to_string().contains("hidden") && !whole.to_string().contains("TS2322"),
        "{whole}"
    );
}

#[test]
fn deno_checks_a_local_script_and_no_remote_one() {
    let world = world(json!({"deno": installed("runtimes/bin/deno")}));
    catches_a_wrong_type(&world, &[]);
    checked(&world, GOOD)
        .args(["--remote"])
        .assert()
        .code(2)
        .stderr(contains("put tsc on PATH"));
}

#[test]
fn a_remote_check_sees_a_type_that_is_imported() {
    let check = || {
        let world = with_tsc();
        world.write("lib.ts", "export type Count = number");
        let source = "import type { Count } from './lib';\nconst n: Count = 7;\nemit(n)";
        assert_eq!(checked(&world, source).stdout(), "7\n");
        checked(&world, source)
            .args(["--remote"])
            .assert()
            .get_output()
            .clone()
    };
    gap("exec.remote-type-imports", check, |run| {
        assert!(run.status.success(), "{run:?}")
    });
}
