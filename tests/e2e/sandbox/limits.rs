//! A script that misbehaves ends alone.

use std::fs;

use mcpx_harness::{Fake, Item, Signal, Step, World, claim, json, signal, wait_until};

use super::{exec, fails, under};

const NAP: &str = "await new Promise((go) => setTimeout(go, 800))";

#[test]
fn a_script_that_outlasts_its_time_exits_124() {
    let world = World::new();
    let run = exec(&world, NAP).args(["--timeout", "50ms"]);
    fails(run, 124, "timed out after 50ms");
}

#[test]
fn a_script_that_holds_too_much_memory_is_stopped() {
    let source = "globalThis.hoard = new Uint8Array(48 << 20).fill(1); 1";
    let world = World::new();
    let run = exec(&world, source).args(["--exec-max-memory", "32MiB"]);
    fails(run, 1, "out of memory");
}

#[test]
fn requests_that_pile_up_count_as_memory() {
    let world = World::with_server(Fake::tool("held", [Step::Hold("gate".into()), Step::Echo]));
    let source = "const text = 'x'.repeat(1 << 20);
        for (let n = 0; n < 20; n++) tools.fake.held({ text });
        exit(0)";
    fails(
        exec(&world, source).args(["--exec-max-memory", "16MiB"]),
        1,
        "out of memory",
    );
}

#[test]
fn each_kind_of_output_counts_against_the_limit() {
    let world = World::new();
    for print in ["console.log", "console.error", "emit", "log", "return "] {
        let source = format!("{print}('x'.repeat(2000))");
        fails(
            exec(&world, &source).args(["--exec-max-output", "1kB"]),
            1,
            "output passed the limit",
        );
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let world = World::new();
    fs::File::create(world.write("big", ""))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    // Once the file was read, the empty name would be the fault.
    let run = under("read", &world, "await artifact('', { path: 'big' })");
    fails(run, 1, "larger than the limit of 64");
}

#[test]
fn an_artifact_too_large_to_come_back_is_refused() {
    let world = World::new();
    let file = fs::File::create(world.write("big", "")).unwrap();
    file.set_len(48 << 20).unwrap();
    let run = under("read", &world, "await artifact('big', { path: 'big' })");
    fails(run, 1, "at most 47 MiB");
}

#[test]
fn calls_past_the_limit_wait_their_turn() {
    let fake =
        Fake::tool("held", [Step::Hold("gate".into()), Step::Echo]).with(Item::tool("quick"));
    let world = World::with_server(fake);
    let source = "await tools.fake.quick();
        const held = Array.from({ length: 64 }, () => tools.fake.held());
        const extra = tools.fake.quick().then(() => 'overtook');
        emit(await Promise.race([extra, new Promise((go) => setTimeout(go, 1000, 'waited'))]));
        (await Promise.all([...held, extra])).length";
    let mut script = exec(&world, source).spawn();
    assert_eq!(script.read_line().trim(), "\"waited\"");
    world.fake().release("gate");
    assert!(script.stdout().ends_with("65\n"));
}

#[test]
fn a_runaway_script_ends_alone() {
    let world = World::with_server(Fake::tool("held", [Step::Hold("gate".into()), Step::Echo]));
    let bystander = exec(&world, "tools.fake.held({ fine: true })").spawn();

    claim("promise:exec.runaway");
    for endless in [
        "for (;;) {}",
        "for (;;) /(a+)+$/.test('a'.repeat(99) + '!')",
        "for (;;) 7n ** 99999n",
    ] {
        fails(
            exec(&world, endless).args(["--timeout", "200ms"]),
            124,
            "timed out",
        );
    }
    for hog in [
        "const all = []; for (;;) all.push('x'.repeat(1 << 20))",
        "new Uint8Array(1 << 30)",
    ] {
        fails(
            exec(&world, hog).args(["--exec-max-memory", "32MiB"]),
            1,
            "out of memory",
        );
    }
    let flood = exec(
        &world,
        "for (let n = 0; n < 999; n++) console.log('x'.repeat(999))",
    );
    fails(
        flood.args(["--exec-max-output", "50kB"]),
        1,
        "output passed",
    );
    world.write("deep.ts", "[".repeat(1 << 20) + &"]".repeat(1 << 20));
    fails(exec(&world, "import './deep.ts'"), 1, "nests too deeply");
    fails(exec(&world, "const f = () => 1 + f(); f()"), 1, "stack");
    world.fake().release("gate");
    assert_eq!(bystander.json(), json!({ "fine": true }));
}

#[cfg(target_os = "linux")]
mod engine {
    use super::*;

    /// A command whose script is in an endless loop, and the id of its engine.
    fn spinning(world: &World) -> (mcpx_harness::Process, u32) {
        let mut command = exec(world, "emit(1); for (;;) {}").spawn();
        assert_eq!(command.read_line().trim(), "1");
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", command.id()));
        (command, children.unwrap().trim().parse().unwrap())
    }

    #[test]
    fn a_crashed_engine_fails_its_run_with_a_message() {
        let world = World::new();
        let (command, engine) = spinning(&world);
        signal(engine, Signal::KILL);
        command
            .finish()
            .code(1)
            .stderr(mcpx_harness::contains("crashed"));
    }

    #[test]
    fn the_engine_inherits_nothing_and_dies_with_its_parent() {
        let world = World::new();
        let (command, engine) = spinning(&world);
        assert_eq!(fs::read(format!("/proc/{engine}/environ")).unwrap(), b"");
        assert_eq!(
            fs::read_dir(format!("/proc/{engine}/fd")).unwrap().count(),
            3
        );
        signal(command.id(), Signal::KILL);
        wait_until("the engine has ended", || {
            fs::read_link(format!("/proc/{engine}/exe")).is_err()
        });
    }
}
