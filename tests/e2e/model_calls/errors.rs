//! What a script's error says, and what advice a model gets.

use mcpx_harness::{Fake, Item, Step, Transport, World, contains, json};

use super::{assert_says, exec, said};

fn world() -> World {
    let boom = Item::tool("boom").steps([Step::ToolError("no luck".into())]);
    let held = Item::tool("held").steps([Step::Hang]);
    World::with_server(Fake::tool("echo", [Step::Echo]).with(boom).with(held))
}

#[test]
fn an_error_shows_its_line_the_shapes_of_results_and_the_calls_that_were_made() {
    let source = "const put = () => tools.fake.echo({ items: [{ id: 1, key: 'hush' }] });
await put(); await tools.fake.boom().catch(() => {}); tools.fake.held();
const found = await put();
found.issues.length";
    let report = "Its calls, numbered in order. None is undone:
  fake.echo (#1, #4) succeeded, and gave {items: {id: number, key: string}[]}
  fake.boom (#2) failed
  fake.held (#3) gave no result, and may have taken effect if it was sent";
    let world = world();
    let error = said(&exec(&mut world.mcp(), source));
    assert!(
        error.contains("\n  4 | found.issues.length\n    | "),
        "{error}"
    );
    assert!(
        error.ends_with(report) && !error.contains("hush"),
        "{error}"
    );
    let in_shell = world.mcpx(["exec", source]).assert().code(1);
    in_shell.stderr(format!("mcpx: {error}\n"));
    let log = world.mcpx(["log", "--json"]).stdout();
    assert!(
        log.contains("script:4") && !log.contains("found.issues"),
        "{log}"
    );
}

#[test]
fn a_script_that_runs_out_of_time_says_what_it_had_done() {
    let world = world();
    let source = "await tools.fake.echo({}); await tools.fake.held()";
    world.mcpx(["call", "fake.echo"]).stdout();
    let run = world.mcpx(["exec", source, "--timeout", "3s"]).assert();
    run.code(124).stderr(contains("fake.echo (#1) succeeded"));
}

#[test]
fn a_configured_phase_is_not_quoted() {
    let world = World::new();
    world.set("script.prefix", "const key = 'hush'; null.a");
    let error = said(&exec(&mut world.mcp(), "1"));
    assert!(
        error.contains("at prefix:1") && !error.contains("hush"),
        "{error}"
    );
}

#[test]
fn only_the_shell_is_told_of_flags() {
    let world = world();
    let hidden = json!({"aliasOf": "fake", "mcpx": {"profiles": ["a"], "default": false}});
    let mut mcp = world.set("mcpServers.audit", hidden).mcp();
    for (source, flag) in [
        ("import pad from 'left-pad'; pad", "--runtime node"),
        ("(1).toLocaleString('de')", "--runtime deno"),
        ("tools.fake.absent()", "--diagnose-preflight=false"),
        ("describe('audit')", "--profile a"),
    ] {
        let answer = exec(&mut mcp, source);
        assert_eq!(answer.result()["isError"], true);
        assert!(!said(&answer).contains("--"), "{answer:?}");
        let in_shell = world.mcpx(["exec", source]).assert();
        in_shell.code(1).stderr(contains(flag));
    }
}

#[test]
fn a_login_is_left_to_the_user() {
    let fake = Fake::tools(["work"]).over(Transport::Http).oauth(json!({}));
    let world = World::with_server(fake);
    let mut mcp = world.mcp();
    let advice = "so tell the user about it";
    let answer = mcp.call("mcpx_call", json!({"tool": "fake.work"}));
    assert!(answer.raw.contains(advice), "{answer:?}");
    assert_says(&exec(&mut mcp, "tools.fake.work()"), advice);
    assert_says(&mcp.call("mcpx_namespaces", "{}"), advice);
}

#[test]
fn a_chosen_exit_code_lists_the_calls_and_a_refused_one_did_not_run() {
    let source = "await tools.fake.echo({}); await call('fake.' + 'absent').catch(() => {});
process.exit(2)";
    let answer = exec(&mut world().mcp(), source);
    assert_says(&answer, "fake.echo (#1) succeeded");
    assert_says(&answer, "fake.absent (#2) was refused, and did not run");
    assert_says(&answer, "the script exited with 2");
}
