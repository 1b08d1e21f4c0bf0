//! What a script cannot do.

use mcpx_harness::{World, gap, json};

use super::{assert_printed, outcome};
use crate::sandbox::{exec, site, under};

#[track_caller]
fn assert_gap(finding: &str, source: &str, expected: &str) {
    gap(
        finding,
        || outcome(exec(&World::new(), source)),
        |run| assert_printed(run, expected),
    );
}

#[test]
fn a_number_is_formatted_for_any_locale() {
    assert_gap(
        "script.locales",
        "(1234.5).toLocaleString('de-DE')",
        "1.234,5",
    );
}

#[test]
fn punctuation_sorts_as_in_other_runtimes() {
    assert_gap("script.collation", "'_'.localeCompare('-')", "-1");
}

#[test]
fn the_common_globals_of_other_runtimes_are_there() {
    let source = "[globalThis.Intl, globalThis.Buffer, globalThis.Request, crypto.subtle].filter(Boolean).length";
    assert_gap("script.missing-globals", source, "4");
}

#[test]
fn text_is_decoded_from_other_encodings() {
    let source = "new TextDecoder('latin1').decode(new Uint8Array([233]))";
    assert_gap("script.encodings", source, "é");
}

#[test]
fn a_decorator_runs() {
    let source = "const seen = () => { emit(1) };\n@seen class A {}";
    assert_gap("script.decorators", source, "1");
}

#[test]
fn a_response_is_read_as_a_stream() {
    let fetch = || {
        let source = format!("typeof (await fetch('{}')).body?.getReader", site::start());
        under("net", &World::new(), &source).stdout()
    };
    gap("script.streams", fetch, |kind| {
        assert_eq!(kind, "function\n")
    });
}

#[test]
fn a_remote_run_imports_by_a_computed_name_as_a_local_one_does() {
    let remote = || {
        let world = World::new();
        world.write("lib.ts", "export const seven = 7");
        let source = "(await import(['.', 'lib.ts'].join('/'))).seven";
        assert_eq!(exec(&world, source).stdout(), "7\n");
        outcome(exec(&world, source).args(["--remote"]))
    };
    gap("exec.remote-computed-imports", remote, |run| {
        assert_printed(run, "7")
    });
}

#[test]
fn a_saved_script_that_a_model_runs_has_its_imports() {
    let run = || {
        let world = World::new();
        let folder = world.config_file().with_file_name("scripts");
        world.write(folder.join("lib.ts"), "export const answer = 42");
        let source = "import { answer } from './lib.ts'; answer";
        world.write(folder.join("ask.ts"), source);
        assert_eq!(world.mcpx(["run", "ask"]).stdout(), "42\n");
        world.mcp().call("mcpx_run", json!({"name": "ask"}))
    };
    gap("exec.saved-imports", run, |answer| {
        assert_eq!(answer.result()["content"][0]["text"], "42");
    });
}
