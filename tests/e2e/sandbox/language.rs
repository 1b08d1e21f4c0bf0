//! TypeScript, results, modules, phases and errors.

use std::fs;

use mcpx_harness::{World, claim, contains, json};

use super::{exec, fails};

#[test]
fn a_snippet_gives_what_it_returns_or_else_its_last_expression() {
    let world = World::new();
    for (source, printed) in [
        ("const n: number = await Promise.resolve(2); n * 21", "42\n"),
        (
            "enum E { A = 5 }\nif (E.A) return { a: E.A };\n0",
            "{\"a\":5}\n",
        ),
        ("'only a string'", "only a string\n"),
        ("new Map([['k', new Set([1])]]) // comment", "{\"k\":[1]}\n"),
        ("\u{feff}#!/usr/bin/env mcpx\r\n\r\nnull\r\n", "null\n"),
        (
            "try { JSON.parse('{') } catch { if (!1) 'no'; else { 'yes' } }",
            "yes\n",
        ),
        ("[1, 2].map(async (n) => n * 2)", "[2,4]\n"),
        (
            "[/a/g, new Uint8Array([1]), new Map([[[1], 2], [[3], 4]])]",
            "[\"/a/g\",[1],[[[1],2],[[3],4]]]\n",
        ),
        (
            "emit('\\\\ud83d😀'.slice(0, -1)); 'a😀'.slice(0, 2)",
            "\"\\\\ud83d\u{fffd}\"\na\u{fffd}\n",
        ),
        (
            "new URLSearchParams('a=&a')",
            "[[\"a\",\"\"],[\"a\",\"\"]]\n",
        ),
        ("'\\ud800'", "\u{fffd}\n"),
        ("const nothing = 1", ""),
        ("", ""),
    ] {
        assert_eq!(exec(&world, source).stdout(), printed, "{source}");
    }
}

#[test]
fn console_and_emit_print_in_order_and_logs_go_to_stderr() {
    let source = "const loop: any = { n: 1 }; loop.self = loop;
        console.log('%s is', 'it', loop, 2n); emit({ a: [1] }); console.error('aside');
        log('plain'); log.warn('careful', { disk: 9 }); emit('text')";
    exec(&World::new(), source)
        .assert()
        .success()
        .stdout("it is {\"n\":1,\"self\":\"[Circular]\"} 2\n{\"a\":[1]}\n\"text\"\n")
        .stderr(contains("aside\n"))
        .stderr(contains("plain"))
        .stderr(contains("careful"))
        .stderr(contains("disk"));
}

#[test]
fn odd_values_and_the_rarer_methods_of_console_print() {
    let source = "console.log('%cstyled', 'color: red', [NaN, function f() {}, Promise.resolve()]);
        console.group('group'); console.count(); console.groupEnd(); console.time('t');
        process.stdout.write(new TextEncoder().encode('é\\n')); console.timeEnd('t');
        const loop: any = {}; loop.self = loop; log('fields', loop);
        async () => {}";
    let printed = "styled [\"NaN\",\"[Function f]\",\"[Promise]\"]\ngroup\n  default: 1\né\nt: ";
    let run = exec(&World::new(), source).assert().success();
    run.stdout(contains(printed))
        .stderr(contains("[Circular]"))
        .stderr(contains("never called"));
}

#[test]
fn a_phase_may_declare_the_name_of_a_global() {
    let phases = [
        ["--before", "const emit = 1"],
        ["--prefix", "const search = 'mine'"],
        ["--suffix", "emit(search)"],
    ];
    let world = World::new();
    let run = exec(&world, "emit(search)").args(phases.as_flattened());
    assert_eq!(run.stdout(), "\"mine\"\n\"mine\"\n");
}

#[test]
fn a_module_has_its_export_called_with_the_arguments() {
    let world = World::new();
    let module = "export default (a: string, b: string) => [b, a];
        export async function count(...all: string[]) { return all.length }";
    world.write("m.ts", module);
    let run = || world.mcpx(["run", "m.ts"]);
    assert_eq!(run().args(["x", "y"]).json(), json!(["y", "x"]));
    assert_eq!(run().args(["--export", "count", "x", "y"]).json(), 2);
    fails(run().args(["--export", "nope"]), 1, "only: count, default");
}

#[test]
fn a_script_sees_its_arguments_and_variables_as_node_and_deno_spell_them() {
    let source = "[args, process.argv.slice(2), Deno.args, process.env.A, Deno.env.get('A')]";
    let seen = exec(&World::new(), source)
        .args(["--env", "A=b=c", "x"])
        .json();
    assert_eq!(seen, json!([["x"], ["x"], ["x"], "b=c", "b=c"]));
}

#[test]
fn relative_imports_are_transpiled_and_run_once() {
    let world = World::new();
    world.write(
        "lib/a.ts",
        "import { b } from '../b.js'; export const a: number = b + 1;",
    );
    world.write("b.ts", "emit('b'); export const b = 1; export type B = 1;");
    let source = "import { a } from './lib/a'; import { B } from './b.ts';
        const name = 'b'; [a as B, (await import(`./${name}.ts`)).b]";
    assert_eq!(exec(&world, source).stdout(), "\"b\"\n[2,1]\n");
    fails(exec(&world, "import { c } from './b.ts'; c"), 1, "b.ts");
    fails(exec(&world, "\nimport './gone.ts'"), 1, "script:2:8");
    fails(
        exec(&world, "import 'left-pad'"),
        1,
        "cannot import `left-pad`",
    );
}

#[test]
fn exit_sets_the_code_and_cannot_be_caught() {
    let world = World::new();
    let source = "emit(1); try { exit(7) } catch { emit(2) } emit(3)";
    exec(&world, source).assert().code(7).stdout("1\n");
    exec(&world, "process.exit(3)").assert().code(3);
    exec(&world, "process.exitCode = 4; 'done'")
        .assert()
        .code(4)
        .stdout("done\n");
    fails(exec(&world, "exit(256)"), 1, "from 0 to 255");
}

#[test]
fn what_nothing_catches_fails_the_run() {
    let world = World::new();
    for (source, cause) in [
        ("Promise.reject(new Error('unheard')); 1", "unheard"),
        ("setTimeout(() => { throw new Error('late') }); 1", "late"),
        (
            "queueMicrotask(() => { throw new Error('queued') }); 1",
            "queued",
        ),
        ("throw { code: 5 }", "{\"code\":5}"),
        ("await new Promise(() => {})", "nothing is left to settle"),
        ("const a: any = {}; a.a = a; a", "circular"),
        ("emit({ forgotten: Promise.resolve(1) })", "await it first"),
        ("throw { get a() { throw 1 } }", "cannot be printed"),
        (
            "throw new Error('outer', { cause: new Error('inner') })",
            "caused by Error: inner",
        ),
        (
            "await Promise.any([Promise.reject('each')])",
            "caused by each",
        ),
        (
            "class Own extends Error {}\nthrow new Own('x')",
            "Own: x\n    at script:2:",
        ),
        ("Buffer.from('a')", "use TextEncoder"),
    ] {
        fails(exec(&world, source), 1, cause);
    }
    let handled = "const p = Promise.reject(1); await null; await p.catch(() => 'caught')";
    assert_eq!(exec(&world, handled).stdout(), "caught\n");
}

#[test]
fn an_error_names_the_line_in_the_typescript() {
    let world = World::new();
    world.set("diagnose.preflight", false);
    let types = "interface A {\n  a: number;\n}\n\n// note\ntype B = A;\n";

    claim("promise:exec.error-lines");
    for last in [
        "throw new Error('x')",
        "const v = (null as any).field",
        "const v: B = missing",
        "const v = ;",
        "const { a } = [][0]",
        "if (n) throw 'no error'",
        "if (n) throw n",
        "for (const it of {} as any) {}",
        "if (n) return [...(n as any)]",
        "try { missing } catch (error) { console.error(error.stack); exit(1) }",
        "await tools.nowhere.nothing({})",
    ] {
        fails(
            exec(&world, &format!("{types}let n = 1;\n{last}\nn++")),
            1,
            "at script:8:",
        );
    }
    world.write(
        "lib.ts",
        format!("{types}export function f() {{\n  throw new Error('x');\n}}"),
    );
    world.write(
        "main.ts",
        "import { f } from './lib.ts';\r\n\r\nexport default () => {\r\n  f();\r\n};",
    );
    let run = world.mcpx(["run", "main.ts"]).assert().code(1);
    run.stderr(contains("at lib.ts:8:"))
        .stderr(contains("at main.ts:4:"));
}

#[test]
fn the_phases_run_in_order_and_see_what_came_before() {
    let world = World::new();
    let phases = [
        ["--before", "console.log('before', typeof tools)"],
        [
            "--prefix",
            "let shared: number = 1; console.log('prefix', typeof tools)",
        ],
        ["--on-success", "console.log('success', result)"],
        ["--on-error", "console.log('error', error.message)"],
        ["--suffix", "console.log('suffix', shared)"],
    ];
    let run = |source| exec(&world, source).args(phases.as_flattened()).assert();
    let start = "before undefined\nprefix object\n";
    run("++shared")
        .success()
        .stdout(format!("{start}success 2\nsuffix 2\n2\n"));
    run("throw new Error('no')")
        .code(1)
        .stdout(format!("{start}error no\nsuffix 1\n"));
}

#[test]
fn the_suffix_runs_last_whatever_the_script_does() {
    let world = World::new();
    let suffix = [
        "--suffix",
        "await new Promise((go) => setTimeout(go, 9)); emit('last')",
    ];

    claim("promise:exec.suffix-is-finally");
    for (source, code) in [
        ("setTimeout(() => emit(1), 20); return", 0),
        (
            "emit(1); setInterval(() => emit(2), 1); throw new Error('x')",
            1,
        ),
        ("emit(1); exit(5)", 5),
        ("export default () => { emit(1) }", 0),
        ("emit(1); throw new Error('x'); export const a = 1", 1),
    ] {
        world.write("s.ts", source);
        for run in [exec(&world, source), world.mcpx(["run", "s.ts"])] {
            run.args(suffix).assert().code(code).stdout("1\n\"last\"\n");
        }
    }
}

#[test]
fn keep_leaves_the_generated_javascript() {
    let world = World::new();
    let left = || Vec::from_iter(fs::read_dir(world.root().join("tmp")).unwrap().flatten());
    exec(&world, "const kept: number = 1").stdout();
    assert!(left().is_empty());
    let run = exec(&world, "const kept: number = 1")
        .args(["--keep"])
        .assert();
    assert_eq!(left().len(), 1);
    run.success()
        .stderr(contains(left()[0].path().to_str().unwrap()));
    assert!(
        world
            .read(left()[0].path().join("mcpx-module-0.mjs"))
            .contains("const kept = 1")
    );
}

#[test]
fn a_last_block_that_reads_as_an_object_is_one() {
    let world = World::new();
    for (last, value) in [
        ("{ a, b }", json!({"a": 1, "b": 2})),
        ("{ a, b };", json!({"a": 1, "b": 2})),
        ("if (a) { { a, b }; }", json!({"a": 1, "b": 2})),
        ("{ a }", json!({"a": 1})),
        ("{ sum: a + b }", json!({"sum": 3})),
        ("{ const c = 3; c }", json!(3)),
    ] {
        assert_eq!(
            exec(&world, &format!("const a = 1, b = 2 // two\n{last}")).json(),
            value
        );
    }
}
