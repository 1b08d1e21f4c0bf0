use std::collections::BTreeSet;
use std::io;

use mcpx_harness::{Fake, Item, Step, World, claim, filler, json, mcpx_path};

#[test]
fn global_and_setting_flags_parse_anywhere_and_in_either_spelling() {
    let world = World::new();
    let fake = Fake::tools(["get_a", "get_b", "get_c"]).with(Item::tool("say").text("{word}"));
    let config = json!({"mcpServers": {"fake": world.install("fake", fake)}});
    world.write("named.json", config.to_string());

    claim("promise:cli.flags-anywhere");
    for line in [
        "--config named.json --json --search-limit 2 search get",
        "--config=named.json --json --search-limit=2 search get",
        "search --config named.json --json --search-limit=2 get",
        "search get --config named.json --json --search-limit 2",
        "search get --config=named.json --json --search-limit=2",
    ] {
        let found = world.mcpx(line.split(' ')).json();
        assert_eq!(found.as_array().map(Vec::len), Some(2), "{line}: {found}");
    }

    for line in [
        "--config named.json --json --pool-call-timeout 1m call fake.say word=hi",
        "call fake.say --config=named.json word=hi --pool-call-timeout=1m --json",
    ] {
        assert_eq!(
            world.mcpx(line.split(' ')).json()["content"][0]["text"],
            "hi",
            "{line}"
        );
    }
    for call in world.fake().received("tools/call") {
        assert_eq!(call.params()["arguments"], json!({"word": "hi"}));
    }

    for line in [
        "servers --config named.json --json list",
        "servers list --json --config=named.json",
    ] {
        let servers = world.mcpx(line.split(' ')).json();
        assert!(
            servers.to_string().contains(r#""fake""#),
            "{line}: {servers}"
        );
    }
}

#[test]
fn a_failed_call_exits_one_with_or_without_json() {
    let fake = Fake::tool("fail", [Step::ToolError("out of paper".into())]);
    let world = World::with_server(fake.with(Item::tool("work")));

    claim("promise:cli.failure-exits-nonzero");
    for format in [None, Some("--json")] {
        world
            .mcpx(["call", "fake.work"])
            .args(format)
            .assert()
            .success();
        for (target, cause) in [
            ("fake.fail", "out of paper"),
            ("fake.absent", "absent"),
            ("nobody.work", "nobody"),
        ] {
            let failure = world.mcpx(["call", target]).args(format).assert().code(1);
            let output = failure.get_output();
            let said = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
            assert!(
                said.concat().contains(cause),
                "{target} {format:?}: {said:?}"
            );
        }
    }
}

#[test]
fn a_long_result_reaches_a_slow_reader_and_a_closed_pipe_causes_no_panic() {
    let world = World::with_server(Fake::tool("long", [Step::Big(200_000)]));
    let piped_to = |reader: &str| {
        let script = format!(r#"{{ "$0" call fake.long; echo "exit $?" >&2; }} | {reader}"#);
        world
            .run("sh")
            .args(["-c", &script])
            .args([mcpx_path()])
            .assert()
    };

    claim("promise:cli.pipes");
    // Sixteen bytes at a time keeps the pipe full.
    let slow = piped_to("dd bs=16 2>/dev/null").stderr("exit 0\n");
    let arrived = slow.get_output().stdout.trim_ascii_end();
    assert!(
        arrived == filler(200_000).as_bytes(),
        "{} bytes arrived",
        arrived.len()
    );

    let early = piped_to("head -c 3").stdout(filler(3));
    let stderr = String::from_utf8_lossy(&early.get_output().stderr);
    // 141 is how a shell reports SIGPIPE.
    assert!(["exit 0\n", "exit 141\n"].contains(&&*stderr), "{stderr}");

    for line in [
        "ls",
        "ls --json",
        "help",
        "man",
        "completion bash",
        "openapi",
    ] {
        let (reader, closed) = io::pipe().unwrap();
        drop(reader);
        let output = world
            .mcpx(line.split(' '))
            .into_command()
            .stdout(closed)
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{line}");
        assert!(
            matches!(output.status.code(), Some(0 | 141) | None),
            "{line}: {}",
            output.status
        );
    }
}

#[test]
fn key_value_arguments_take_their_types_from_the_schema() {
    let properties = json!({
        "n": {"type": "integer"},
        "price": {"type": "number"},
        "on": {"type": "boolean"},
        "tags": {"type": "array"},
        "zip": {"type": "string"},
        "version": {"type": "string"},
        "word": {"type": "string"},
        "query": {"type": "string"},
    });
    let schema = json!({"type": "object", "properties": properties});
    let world =
        World::with_server(Fake::new().with(Item::tool("take").field("inputSchema", schema)));

    claim("promise:cli.key-value-types");
    let pairs = r#"n=3 price=2.50 on=true tags=["a"] zip=007 version=1.10 word=true query=a=b"#;
    world
        .mcpx(["call", "fake.take"])
        .args(pairs.split(' '))
        .assert()
        .success();

    let calls = world.fake().received("tools/call");
    assert_eq!(calls.len(), 1);
    assert_eq!(
        calls[0].params()["arguments"],
        json!({
            "n": 3, "price": 2.5, "on": true, "tags": ["a"],
            "zip": "007", "version": "1.10", "word": "true", "query": "a=b",
        })
    );
    assert!(calls[0].raw.contains("2.50"), "{calls:?}");
}

#[test]
fn help_the_man_page_and_the_completions_are_complete() {
    let world = World::new();

    claim("promise:cli.help-is-complete");
    for (command, listed, unlisted) in [
        (
            "call",
            "--raw --json --pool-call-timeout",
            "--search-limit --daemon-port",
        ),
        ("search", "--search-limit", "--raw --logstore-query-limit"),
        (
            "log",
            "--logstore-query-limit",
            "--search-limit --pool-call-timeout",
        ),
        ("restart", "--lazy", "--search-limit"),
        ("stop", "--all", "--search-limit --pool-call-timeout"),
        ("daemon", "--daemon-port --auth-mode", "--raw"),
    ] {
        for words in [["help", command], [command, "--help"]] {
            let help = world.mcpx(words).stdout();
            for flag in listed.split(' ') {
                assert!(help.contains(flag), "{command} lacks {flag}:\n{help}");
            }
            for flag in unlisted.split(' ') {
                assert!(!help.contains(flag), "{command} lists {flag}:\n{help}");
            }
        }
    }

    let commands = commands_under(&world, "mcpx");
    let core = "init,ls,search,call,prompts,resources,servers list,servers add,servers remove,\
                settings list,settings get,settings set,settings unset,log,status,refresh,restart,\
                stop,daemon,serve,help,man,completion,openapi";
    for command in core.split(',') {
        assert!(
            commands.contains(&format!("mcpx {command}")),
            "the help lacks {command}"
        );
    }

    let page = world.mcpx(["man"]).stdout();
    assert!(page.contains(".TH"), "{page}");
    let page = [r"\fB", r"\fI", r"\fR", r"\"]
        .iter()
        .fold(page, |page, mark| page.replace(mark, ""));
    let page = page.replace('-', " ");
    let [bash, zsh, fish] =
        ["bash", "zsh", "fish"].map(|shell| world.mcpx(["completion", shell]).stdout());
    world.write("mcpx.bash", bash);
    let settings = world.mcpx(["settings", "list", "--json"]).json();
    let settings = settings.as_array().unwrap();
    let offered = |words: &str| {
        let bash = world.run("bash").args(["-c", COMPLETE_IN_BASH]);
        let printed = bash.args(words.split(' ')).assert().success().stderr("");
        String::from_utf8_lossy(&printed.get_output().stdout).into_owned()
    };
    let mut unlisted = BTreeSet::from_iter(
        settings
            .iter()
            .filter(|it| it["scope"] == "call")
            .flat_map(|it| it["flag"].as_str()),
    );
    for command in &commands {
        let (parent, name) = command.rsplit_once(' ').unwrap();
        assert!(
            page.contains(&command.replace('-', " ")),
            "the man page lacks {command}"
        );
        assert!(zsh.contains(&format!("'{name}:")), "zsh lacks {command}");
        assert!(
            fish.contains(&format!(r#"-a "{name}""#)),
            "fish lacks {command}"
        );
        assert!(
            offered(parent).contains(&format!("<{name}>")),
            "bash lacks {command}"
        );

        // The completions know each flag that the command parses.
        let words = || command.split(' ').skip(1);
        let help = world.mcpx(["help"]).args(words()).stdout();
        assert_eq!(help, world.mcpx(words()).args(["-h"]).stdout());
        let listed = Vec::from_iter(help.split([' ', ',', ']', '\n']));
        for flag in offered(command)
            .split(['<', '>'])
            .filter(|it| it.starts_with("--"))
        {
            assert!(listed.contains(&flag), "{command} lacks {flag}:\n{help}");
        }
        let (_, section) = help.split_once("\nSettings:\n").unwrap_or_default();
        for setting in settings {
            let flag = setting["flag"].as_str().unwrap();
            if command != "mcpx daemon" && section.contains(&format!("  {flag} <")) {
                assert!(!OFFLINE.contains(&name), "{command} lists {flag}");
                unlisted.remove(flag);
            }
        }
    }
    assert_eq!(unlisted, BTreeSet::new(), "no command's help has these");
}

/// These act on no setting.
const OFFLINE: [&str; 7] = [
    "completion",
    "config",
    "help",
    "init",
    "man",
    "openapi",
    "schema",
];

/// Loads the completions, and prints what they offer after the words `$0 $@`.
const COMPLETE_IN_BASH: &str = r#"
    source ./mcpx.bash
    registered=$(complete -p mcpx)
    function=${registered#*-F }
    COMP_WORDS=("$0" "$@" "")
    COMP_CWORD=$(($# + 1))
    "${function%% *}" mcpx "" "${COMP_WORDS[$#]}"
    printf '<%s>' "${COMPREPLY[@]}""#;

/// Every command that the help lists, at any depth, so that a new one is checked too.
pub(crate) fn commands_under(world: &World, parent: &str) -> Vec<String> {
    let help = world
        .mcpx(parent.split(' ').skip(1))
        .args(["--help"])
        .stdout();
    // The commands of mcpx itself are under several headings, which come before its options.
    let sections = help
        .split("\n\n")
        .filter_map(|section| section.split_once(":\n"));
    let sections = sections.take_while(|(heading, _)| *heading != "Options");
    let listings = sections.filter(|(heading, _)| parent == "mcpx" || *heading == "Commands");
    let mut commands = Vec::new();
    for line in listings.flat_map(|(_, listing)| listing.lines()) {
        // A line with a deeper indent continues a description.
        let name = line
            .strip_prefix("  ")
            .and_then(|line| line.split(' ').next());
        match name {
            None | Some("") => {}
            Some("help") => commands.extend((parent == "mcpx").then(|| "mcpx help".to_owned())),
            Some(name) => {
                let command = format!("{parent} {name}");
                commands.extend(commands_under(world, &command));
                commands.push(command);
            }
        }
    }
    commands
}
