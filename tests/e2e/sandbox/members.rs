//! Each member of the globals, and of Node's modules, in the built-in runtime.

use std::fs;

use mcpx_harness::{Value, World, json};

use super::{exec, trying, under};

/// The members that are entries of the ledger.
const TABLE: &str = include_str!("../../../mcpx/script/src/run/members.txt");
const IMPORTS: &str = "import fs from 'node:fs'; import path from 'node:path';";

/// Runs the expressions in their order, with every permission.
#[track_caller]
fn check(world: &World, cases: &[(&str, Value)]) {
    let (expressions, expected): (Vec<&str>, Vec<Value>) = cases.iter().cloned().unzip();
    let source = format!("{IMPORTS}{}", trying(&expressions));
    assert_eq!(under("all", world, &source).json(), json!(expected));
}

#[test]
fn the_table_of_entries_has_every_member() {
    // The language's own globals have no enumerable members. A class is one entry.
    let source = "
        import fs from 'node:fs';
        const isFunction = (it) => typeof it?.value === 'function';
        const own = (it) => Object.entries(Object.getOwnPropertyDescriptors(it ?? {}));
        const members = (prefix, owner) => own(owner).flatMap(([key, { value, enumerable }]) => {
            const isGroup = typeof value === 'object' && own(value).some(([, it]) => isFunction(it));
            return !enumerable ? [] : isGroup ? members(`${prefix}.${key}`, value) : [`${prefix}.${key}`];
        });
        const globals = Object.getOwnPropertyNames(globalThis).map((name) => [name, globalThis[name]]);
        [...globals, ['fs', fs], ['path', (await import('node:path')).default]]
            .filter(([name, it]) => it !== globalThis && !(/^[A-Z]/.test(name) && typeof it === 'function'))
            .flatMap(([name, it]) => members(name, it))
            .sort()
            .join('\\n')";
    let listed = TABLE
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.0));
    let real = exec(&World::new(), source).stdout();
    assert_eq!(Vec::from_iter(real.lines()), Vec::from_iter(listed));
}

#[test]
fn a_module_exports_each_of_its_members_by_name() {
    let source = "
        const lacking = [];
        for (const name of ['fs', 'fs/promises', 'path', 'process']) {
            const it = await import(`node:${name}`);
            lacking.push(...Object.keys(it.default).filter((key) => !(key in it)));
        }
        lacking";
    assert_eq!(exec(&World::new(), source).json(), json!([]));
}

#[test]
fn console_prints_each_kind_of_line_on_its_own_stream() {
    let source = "
        console.log('log'); console.info('info'); console.debug('debug');
        console.dir({ a: 1 }); console.table([2]);
        console.group('group'); console.count(); console.log('a\\nb'); console.groupEnd();
        console.count();
        console.warn('warn'); console.error('error'); console.trace('trace');
        console.assert(true, 'holds'); console.assert(false, 'broken');
        process.stdout.write('out'); void process.stderr.write('err')";
    let printed =
        "log\ninfo\ndebug\n{\"a\":1}\n[2]\ngroup\n  default: 1\n  a\n  b\ndefault: 2\nout";
    (exec(&World::new(), source).assert().success())
        .stdout(printed)
        .stderr("warn\nerror\ntrace\nAssertion failed broken\nerr");
}

#[test]
fn a_timer_of_console_prints_until_it_is_ended() {
    let source = "console.time('t'); console.timeLog('t', 'half'); console.timeEnd('t');
        console.timeLog('t', 'too late')";
    let printed = exec(&World::new(), source).stdout();
    let without_times = printed.replace(|it: char| it.is_ascii_digit(), "");
    assert_eq!(without_times, "t: .ms half\nt: .ms\n");
}

#[test]
fn log_has_a_member_for_each_level_and_the_exit_code_can_be_set() {
    let source = "log.debug('a'); log.info('b'); log.warn('c'); log.error('d');
        process.exitCode = 3";
    let world = World::new();
    let whole = world
        .http()
        .post("/v1/exec", json!({"source": source}))
        .ok();
    let levels = json!(["debug", "info", "warn", "error"]);
    assert_eq!(crate::column(&whole["logs"], "level"), levels);
    assert_eq!(whole["exitCode"], 3);
}

#[test]
fn process_and_deno_describe_the_run_and_end_it() {
    let world = World::new();
    world.write(
        "s.ts",
        "Deno.env.set('B', 'b');
        emit([process.argv.slice(2), process.cwd(), process.env.A, process.stdout.isTTY, process.stderr.isTTY]);
        emit([Deno.args, Deno.cwd(), Deno.env.get('A'), Deno.env.has('A'), Deno.env.toObject()]);
        (args[0] === 'node' ? process : Deno).exit(0);
        emit('too late')",
    );
    for style in ["node", "deno"] {
        let printed = world.mcpx(["run", "--env", "A=a", "s.ts", style]).stdout();
        let here = world.work_dir();
        let process = json!([[style], here, "a", false, false]);
        let deno = json!([[style], here, "a", true, {"A": "a", "B": "b"}]);
        assert_eq!(printed, format!("{process}\n{deno}\n"));
    }
}

#[test]
fn paths_are_taken_apart_and_put_together() {
    let world = World::new();
    check(
        &world,
        &[
            ("path.basename('/a/b.ts', '.ts')", json!("b")),
            ("path.dirname('/a/b/')", json!("/a")),
            ("path.extname('a.d.ts')", json!(".ts")),
            ("['/a', 'a'].map(path.isAbsolute)", json!([true, false])),
            ("path.join('a', '', '../b')", json!("b")),
            ("path.normalize('/a/./b//../c/')", json!("/a/c/")),
            ("path.relative('/a/b', '/a/c')", json!("../c")),
            ("path.resolve('a')", json!(world.work_dir().join("a"))),
            ("path.sep", json!("/")),
        ],
    );
}

#[test]
fn the_clock_starts_at_its_origin() {
    let source = "[performance.now() > 0, Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 60_000]";
    assert_eq!(exec(&World::new(), source).json(), json!([true, true]));
}

/// The names in a directory of the world, in their order.
fn names_in(world: &World, directory: &str) -> Vec<String> {
    let entries = fs::read_dir(world.work_dir().join(directory)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Checks cases with `owner` in place of `@`, and `suffix` in place of `$`. In the directory `d`, they
/// must make `made`, move `old` to `moved`, write `text` and `bytes`, and remove all else.
#[track_caller]
fn check_files(owner: &str, suffix: &str, cases: &[(&str, Value)]) {
    let world = World::new();
    for name in ["old", "file", "tree/leaf"] {
        world.write(format!("d/{name}"), "hi");
    }
    let spell = |case: &str| case.replace('@', owner).replace('$', suffix);
    let spelt = Vec::from_iter(cases.iter().map(|(case, _)| spell(case)));
    let expected = cases.iter().map(|(_, value)| value.clone());
    check(
        &world,
        &Vec::from_iter(spelt.iter().map(String::as_str).zip(expected)),
    );
    assert_eq!(names_in(&world, "d"), ["bytes", "made", "moved", "text"]);
    assert_eq!([world.read("d/text"), world.read("d/bytes")], ["a", "!"]);
}

#[track_caller]
fn check_node_files(owner: &str, suffix: &str) {
    let cases = [
        ("@.readFile$('d/old', 'utf8')", json!("hi")),
        ("@.readdir$('d/tree')", json!(["leaf"])),
        ("(await @.stat$('d/old'))?.size", json!(2)),
        ("@.access$('d/old', @.constants.R_OK)", Value::Null),
        ("@.access$('d/old', @.constants.X_OK)", json!("Error")),
        (
            "['d/old', 'absent'].map(fs.existsSync)",
            json!([true, false]),
        ),
        ("@.mkdir$('d/made')", Value::Null),
        ("@.rename$('d/old', 'd/moved')", Value::Null),
        ("@.writeFile$('d/text', 'a')", Value::Null),
        (
            "@.appendFile$('d/bytes', new Uint8Array([33]))",
            Value::Null,
        ),
        ("@.unlink$('d/file')", Value::Null),
        ("@.rm$('d/tree', { recursive: true })", Value::Null),
    ];
    check_files(owner, suffix, &cases);
}

#[track_caller]
fn check_deno_files(suffix: &str) {
    let cases = [
        ("@.readTextFile$('d/old')", json!("hi")),
        ("@.readFile$('d/old')", json!([104, 105])),
        (
            "Array.fromAsync(@.readDir$('d/tree'), (it) => it.name)",
            json!(["leaf"]),
        ),
        ("(await @.stat$('d/old'))?.size", json!(2)),
        ("@.mkdir$('d/made')", Value::Null),
        ("@.rename$('d/old', 'd/moved')", Value::Null),
        ("@.writeTextFile$('d/text', 'a')", Value::Null),
        ("@.writeFile$('d/bytes', new Uint8Array([33]))", Value::Null),
        ("@.remove$('d/file')", Value::Null),
        ("@.remove$('d/tree', { recursive: true })", Value::Null),
    ];
    check_files("Deno", suffix, &cases);
}

#[test]
fn nodes_file_functions_work_at_once() {
    check_node_files("fs", "Sync");
}

#[test]
fn nodes_file_functions_work_with_promises() {
    check_node_files("fs.promises", "");
}

#[test]
fn denos_file_functions_work_at_once() {
    check_deno_files("Sync");
}

#[test]
fn denos_file_functions_work_with_promises() {
    check_deno_files("");
}
