//! A tool's help, and `call --save`.

use mcpx_harness::{Fake, Step, World, contains, json, mcpx_path, raw};

use super::{run, tracker_requiring};

const REQUIRED: [&str; 3] = ["title", "state", "steps"];

#[test]
fn a_tools_help_lists_its_arguments_and_calls_nothing() {
    let world = World::with_server(tracker_requiring(&REQUIRED));
    let help = run(&world, "call fake.file --help").stdout();
    let words = Vec::from_iter(help.split_whitespace()).join(" ");
    for part in [
        "Files a bug. Usage: mcpx call fake.file",
        "title string required What is wrong",
        "state string required [possible values: open, closed]",
        "steps array of object required",
        "urgent boolean [default: false]",
        "owner.zip string",
    ] {
        assert!(words.contains(part), "{part} is not in {help}");
    }
    let as_json = run(&world, "--json call -h fake.file title=x").json();
    assert_eq!(as_json["text"], help);
    assert!(world.fake().received("tools/call").is_empty());
    let unknown = run(&world, "call fake.flie --help").assert();
    unknown.code(1).stderr(contains("unknown tool"));
}

#[test]
fn the_example_in_a_tools_help_runs_in_a_shell() {
    let world = World::with_server(tracker_requiring(&REQUIRED));
    let help = run(&world, "call fake.file --help").stdout();
    let example = help.lines().find_map(|line| line.strip_prefix("  mcpx "));
    let line = format!("\"$0\" {}", example.unwrap());
    let shell = world.run("sh").args(["-c", &line]).args([mcpx_path()]);
    assert_eq!(
        shell.json(),
        json!({"title": "TEXT", "state": "open", "steps": [{"n": 1}]})
    );
}

fn camera(data: &str) -> World {
    let report = json!({"uri": "file:///../run.sh", "mimeType": "text/x-sh", "blob": "b25l"});
    let content = json!([
        {"type": "text", "text": "taken"},
        {"type": "image", "mimeType": "image/png", "data": data},
        {"type": "resource", "resource": report},
    ]);
    let result = Step::Result(raw(json!({"content": content})));
    World::with_server(Fake::tool("shoot", [result]))
}

#[test]
fn save_writes_each_binary_block_to_a_new_file() {
    let world = camera("cG5n");
    world.write("out/fake_shoot-1.png", "earlier");
    assert_eq!(
        run(&world, "call fake.shoot --save out").stdout(),
        "taken\nout/fake_shoot-2.png\nout/fake_shoot-1.bin\n"
    );
    let files = ["1.png", "2.png", "1.bin"].map(|end| world.read(format!("out/fake_shoot-{end}")));
    assert_eq!(files, ["earlier", "png", "one"]);
    let unsaved = run(&world, "call fake.shoot").assert();
    unsaved.success().stderr(contains("--save DIR"));
}

#[test]
fn a_result_is_printed_even_if_it_cannot_be_saved() {
    let world = camera("not base64");
    let call = run(&world, "call fake.shoot --save new/out").assert();
    call.code(1)
        .stdout("taken\n")
        .stderr(contains("cannot decode"));
}
