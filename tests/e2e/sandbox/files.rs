//! Reading, importing and writing files.

use std::fs;
use std::os::unix::fs::symlink;

use mcpx_harness::{World, claim, json};

use super::{denied, exec, fails, trying, under};

const IMPORTS: &str = "import fs from 'node:fs'; import { readFile } from 'node:fs/promises';";

#[test]
fn read_offers_files_as_node_and_deno_do() {
    let world = World::new();
    world.write("dir/a.txt", "héllo");
    world.write("data.json", "\u{feff}{\"n\": 1}");
    let source = trying(&[
        "fs.readFileSync('dir/a.txt', 'utf8')",
        "(await readFile('dir/a.txt')).toString('base64')",
        "Deno.readTextFile('dir/../dir/a.txt')",
        "fs.readdirSync('dir')",
        "[fs.statSync('dir').isDirectory(), fs.existsSync('absent')]",
        "readFile('absent').catch((error) => error.code)",
        "(await import('./data.json')).default",
    ]);
    let seen = under("read", &world, &format!("{IMPORTS}{source}")).json();
    let expected =
        json!(["héllo", "aMOpbGxv", "héllo", ["a.txt"], [true, false], "ENOENT", { "n": 1 }]);
    assert_eq!(seen, expected);
}

#[test]
fn only_all_changes_files() {
    let world = World::new();
    world.write("old", "x");
    let source = trying(&[
        "fs.mkdirSync('a/b', { recursive: true })",
        "Deno.writeTextFile('a/b/c', 'one')",
        "fs.promises.appendFile('a/b/c', new Uint8Array([33]))",
        "fs.renameSync('a/b/c', 'new')",
        "fs.rmSync('old')",
    ]);
    let source = format!("{IMPORTS}{source}");
    assert_eq!(under("readnet", &world, &source).json(), denied(5));
    under("all", &world, &source).stdout();
    assert_eq!(world.read("new"), "one!");
    assert!(!world.work_dir().join("old").exists());
}

#[test]
fn an_empty_path_or_an_option_never_costs_a_file() {
    let world = World::new();
    world.write("kept", "old");
    let source = trying(&[
        "fs.rmSync('', { recursive: true, force: true })",
        "fs.promises.writeFile('kept', 'new', { flag: 'wx' }).catch((error) => error.code)",
        "Deno.writeTextFile('kept', 'new', { createNew: true }).catch((error) => error.code)",
        "fs.writeFileSync('kept', 'new', { flag: 'r+' })",
        "fs.readdirSync('.', { recursive: true })",
        "fs.appendFileSync('kept', '21', 'hex')",
    ]);
    let seen = under("all", &world, &format!("{IMPORTS}{source}")).json();
    assert_eq!(
        seen,
        json!([null, "EEXIST", "EEXIST", "TypeError", "TypeError", null])
    );
    assert_eq!(world.read("kept"), "old!");
}

#[test]
fn below_read_only_code_can_be_imported() {
    let world = World::new();
    world.write("secret.json", "{}");
    world.write("../outside.ts", "export default 1");
    symlink("secret.json", world.work_dir().join("disguised.ts")).unwrap();
    for path in ["./secret.json", "./disguised.ts", "../outside.ts"] {
        fails(exec(&world, &format!("import '{path}'")), 1, "needs `read`");
    }
    world.write("main.ts", "import one from '../outside.ts'; one");
    assert_eq!(world.mcpx(["run", "main.ts"]).json(), 1);
}

#[test]
fn read_stops_at_the_files_of_mcpx_by_any_path() {
    let world = World::new();
    world.set("search.limit", 5);
    let secret = world.write("../state/secret.ts", "export default 1");
    world.write("../cache/listing", "x");
    world.write("other/.mcp.json", "{}");
    symlink(&secret, world.work_dir().join("link.ts")).unwrap();
    fs::hard_link(world.config_file(), world.work_dir().join("hard")).unwrap();
    let source = trying(&[
        "Deno.readTextFile('../state/secret.ts')",
        "Deno.readTextFile('link.ts')",
        "Deno.readTextFile('../cache/listing')",
        "Deno.readTextFile('../config/mcpx/config.json')",
        "Deno.readTextFile('hard')",
        "Deno.readTextFile('other/.mcp.json')",
        "Deno.readTextFile('/proc/self/environ')",
        "Deno.readDirSync('../state')",
        "Deno.stat('../state/absent')",
    ]);
    let count = if cfg!(target_os = "linux") { 9 } else { 6 };
    let seen = under("readnet", &world, &source).json();
    assert_eq!(json!(seen.as_array().unwrap()[..count]), denied(count));
    fails(under("read", &world, "import './link.ts'"), 1, "private");
    assert_eq!(
        under("all", &world, "(await import('./link.ts')).default").json(),
        1
    );
}

#[test]
fn an_artifact_reads_only_what_the_script_may() {
    let world = World::new();
    world.write("report.txt", "12345");
    symlink(
        world.write("../state/secret", "x"),
        world.work_dir().join("link"),
    )
    .unwrap();
    let source = trying(&[
        "(await artifact('a', { path: 'report.txt' })).size",
        "artifact('a', { path: '../state/secret' })",
        "artifact('a', { path: 'link' })",
    ]);

    claim("promise:sandbox.artifact-paths");
    assert_eq!(exec(&world, &source).json(), denied(3));
    let seen = under("read", &world, &source).json();
    assert_eq!(seen, json!([5, "PermissionDenied", "PermissionDenied"]));
}

#[test]
fn modes_are_kept_and_what_takes_a_file_takes_no_directory() {
    let world = World::new();
    let source = "
        import fs from 'node:fs';
        const code = (act) => { try { act(); return 'done'; } catch (error) { return error.code ?? error.name; } };
        const mode = (path) => (fs.statSync(path).mode & 0o777).toString(8);
        fs.writeFileSync('key', 'k', { mode: 0o600 });
        fs.appendFileSync('log', 'k', { mode: '600' });
        fs.mkdirSync('own', { mode: 0o700 });
        Deno.writeTextFileSync('log', 'k', { mode: 0o400 });
        [
            ...['key', 'log', 'own'].map(mode),
            code(() => fs.unlinkSync('own')) === 'done' || code(() => fs.rmSync('own')) === 'done',
            code(() => fs.accessSync('key', fs.constants.X_OK)),
            code(() => fs.accessSync('key', fs.constants.R_OK | fs.constants.W_OK)),
            code(() => Deno.writeTextFileSync('absent', '', { create: false })),
            code(() => fs.writeFileSync('key', '', { flush: true })),
            code(() => fs.statSync('key', { bigint: true })),
            code(() => fs.readFileSync('key', () => {})),
            code(() => search('a', { sort: true })) === code(() => tools.a.b({}, { timeout: 1 })) && code(() => artifact('a', '', { ttl: 1 })),
            await fetch('http://localhost', { dispatcher: {} }).catch((error) => error.message),
        ]";
    let refusal = r#"the option "dispatcher" is not supported in this runtime"#;
    assert_eq!(
        under("all", &world, source).json(),
        json!([
            "600",
            "400",
            "700",
            false,
            "EACCES",
            "done",
            "ENOENT",
            "TypeError",
            "TypeError",
            "TypeError",
            "TypeError",
            refusal
        ])
    );
}
