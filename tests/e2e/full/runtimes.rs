//! Scripts in Deno, Node and Bun.

use std::os::unix::fs::symlink;

use mcpx_harness::{Fake, Item, Run, Signal, Step, World, contains, gap, json, signal, wait_until};

use super::{installed, node_path};
use crate::sandbox::{fails, site, trying, under};

fn within(runtime: &str, permissions: &str, world: &World, source: &str) -> Run {
    let runtimes = json!({
        "deno": installed("runtimes/bin/deno"),
        "bun": { "command": installed("runtimes/bin/bun") },
        "node": { "command": node_path(), "args": ["--title=from-config"] },
    });
    let run = under(permissions, world, source).args(["--runtime", runtime]);
    run.env("MCPX_SCRIPT_RUNTIMES", runtimes.to_string())
}

fn behaves_as_the_builtin_does(runtime: &str, permissions: &str) {
    let boom = Item::tool("boom").steps([Step::ToolError("no luck".into())]);
    let big = Item::tool("big").text(r#"{"id":9007199254740993}"#);
    let world = World::with_server(Fake::tool("echo-it", [Step::Echo]).with(boom).with(big));
    world.write("lib.ts", "export enum E { A = 7 }");
    let run = |source| within(runtime, permissions, &world, source);

    let source = "import { E } from './lib';
        console.log(E.A, process.env.KEY, process.argv.slice(2), Object.keys(tools));
        emit(await tools.fake.echo_it(await tools.fake.big()));
        setTimeout(() => emit('late'), 20);
        (await tools.fake.echo_it({ text: 'é'.repeat(200_000) })).text.length";
    let printed = run(source)
        .args(["--env", "KEY=k", "--suffix", "emit(result + 1)", "x"])
        .stdout();
    assert_eq!(
        printed,
        "7 k [\"x\"] [\"fake\"]\n{\"id\":9007199254740993}\n\"late\"\n200001\n200000\n"
    );

    let thrown = run("type A = 1;\n\nsetInterval(() => {}, 9);\nawait tools.fake.boom()");
    let thrown = thrown
        .args(["--suffix", "emit(error.tool)"])
        .assert()
        .code(1)
        .stdout("\"boom\"\n");
    thrown
        .stderr(contains("no luck"))
        .stderr(contains("at script:4:"));
    let long = run("process.stdout.write('x'.repeat(999_999)); emit(1); exit(0)").stdout();
    assert!(long.len() == 1_000_001 && long.ends_with("x1\n"));
    fails(run("Promise.reject(new Error('unheard')); 1"), 1, "unheard");
    run("try { process.exit(7) } catch { emit(1) }")
        .assert()
        .code(7)
        .stdout("");
    fails(
        run("for (;;) {}").args(["--timeout", "500ms"]),
        124,
        "timed out",
    );
}

#[test]
fn deno_with_no_permissions_behaves_as_the_builtin_does() {
    behaves_as_the_builtin_does("deno", "strict");
}

#[test]
fn deno_behaves_as_the_builtin_does() {
    behaves_as_the_builtin_does("deno", "all");
}

#[test]
fn node_behaves_as_the_builtin_does() {
    behaves_as_the_builtin_does("node", "all");
}

#[test]
fn bun_behaves_as_the_builtin_does() {
    behaves_as_the_builtin_does("bun", "all");
}

#[test]
fn under_all_a_runtime_has_its_own_modules_and_the_projects_packages() {
    let world = World::new();
    world.write(
        "node_modules/pad/package.json",
        r#"{"name":"pad","main":"index.js"}"#,
    );
    world.write("node_modules/pad/index.js", "module.exports = 'padded'");
    let source = "import { execSync } from 'node:child_process'; import pad from 'pad';
        execSync('echo raw; echo; echo aside >&2', { stdio: ['ignore', 1, 2] }); pad";
    for runtime in ["node", "bun"] {
        let run = within(runtime, "all", &world, source).assert().success();
        run.stdout("raw\n\npadded\n").stderr(contains("aside"));
    }
    assert_eq!(
        within("node", "all", &world, "process.title").stdout(),
        "from-config\n"
    );
}

#[test]
fn deno_enforces_the_profiles() {
    let (world, site) = (World::new(), site::start());
    let data = world.write("data.json", "1");
    symlink(
        world.write("../state/secret", "x"),
        world.work_dir().join("link"),
    )
    .unwrap();
    let port = site.rsplit(':').next().unwrap();
    let source = trying(&[
        "Deno.readTextFile('data.json')",
        "(await import('node:fs')).readFileSync('data.json', 'utf8')",
        &format!("(await fetch('{site}')).status"),
        "Deno.readTextFile('link')",
        "Deno.open('link')",
        &format!("Deno.connect({{ port: {port} }})"),
        "new Deno.Command('/bin/true').output()",
        &format!(
            "import(`file://{}`, {{ with: {{ type: 'json' }} }})",
            data.display()
        ),
        "Deno.env.toObject()",
    ]);
    let seen = |profile| within("deno", profile, &world, &source).json();
    let (no, nor) = ("PermissionDenied", "NotCapable");
    assert_eq!(
        seen("strict"),
        json!([no, no, no, no, nor, nor, nor, "TypeError", {}])
    );
    assert_eq!(
        seen("readnet"),
        json!(["1", "1", 200, no, nor, nor, nor, "TypeError", {}])
    );
}

#[test]
fn deno_does_not_wait_for_an_aborted_fetch() {
    let source = format!(
        "fetch('{}/hang', {{ signal: AbortSignal.timeout(10) }}).catch((error) => error.name)",
        site::start()
    );
    let world = World::new();
    assert_eq!(
        within("deno", "net", &world, &source).stdout(),
        "TimeoutError\n"
    );
}

#[test]
fn another_runtime_and_all_that_it_started_die_with_mcpx() {
    let world = World::new();
    let source =
        "(await import('node:child_process')).spawn('sleep', ['999']); emit(1); for (;;) {}";
    let mut command = within("node", "all", &world, source).spawn();
    assert_eq!(command.read_line().trim(), "1");
    signal(command.id(), Signal::KILL);
    wait_until("no process is left", || world.processes().is_empty());
    assert_eq!(world.root().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn the_daemon_confines_deno_whatever_variables_its_caller_gives() {
    let world = World::with_server(Fake::tool("echo", [Step::Echo]));
    world.write("lib.ts", "export const n = 7");
    let attempts = trying(&["tools.fake.echo({ n })", "Deno.readTextFile('lib.ts')"]);
    let source = format!("import {{ n }} from './lib';\n{attempts}");
    let run = within("deno", "strict", &world, &source).args([
        "--remote",
        "--env",
        "DENO_V8_FLAGS=--version",
    ]);
    assert_eq!(run.json(), json!([{"n": 7}, "PermissionDenied"]));
}

#[test]
fn no_catch_sees_an_exit_in_node() {
    let run = || {
        let source = "try { exit(0) } catch { emit('caught') }";
        within("node", "all", &World::new(), source)
            .args(["--suffix", "emit(1)"])
            .stdout()
    };
    gap("runtimes.exit-is-caught", run, |printed| {
        assert_eq!(printed, "1\n")
    });
}

#[test]
fn the_namespaces_are_listed_in_node_while_a_call_is_pending() {
    let run = || {
        let world = World::with_server(Fake::tool("held", [Step::Hold("never".into())]));
        let source = "tools.fake.held();
            await new Promise((go) => setTimeout(go, 0));
            try { emit(Object.keys(tools)) } catch (error) { emit(error.message) }
            exit(0)";
        within("node", "all", &world, source).stdout()
    };
    gap("runtimes.keys-while-pending", run, |printed| {
        assert_eq!(printed, "[\"fake\"]\n")
    });
}

#[test]
fn node_imports_a_relative_file_by_a_computed_name() {
    let run = || {
        let world = World::new();
        world.write("lib.ts", "export const seven: number = 7");
        let source = "await import(['.', 'lib.ts'].join('/')).then((it) => it.seven, String)";
        within("node", "all", &world, source).stdout()
    };
    gap("runtimes.computed-imports", run, |printed| {
        assert_eq!(printed, "7\n")
    });
}
