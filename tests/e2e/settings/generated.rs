//! The pages that are generated from the binary. With `REWRITE=1` these tests write them.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use mcpx_harness::{Value, World};
use similar::TextDiff;

use crate::promises::cli::commands_under;

const REWRITE: &str = "REWRITE=1 cargo nextest run -E 'test(/generated::/)'";

#[test]
fn the_committed_schema_is_fresh() {
    let schema = World::new().mcpx(["config", "schema"]).stdout();
    assert!(schema.contains("\"mcpServers\""));
    assert_fresh("docs/config.schema.json", &schema);
}

#[test]
fn the_committed_reference_is_fresh() {
    let world = World::new();
    let page = format!(
        "# Reference\n\nEvery [setting](#settings), [command](#commands) and [route](#routes). \
         This page is generated:\n`{REWRITE}` rewrites it.\n{}{}{}",
        settings(&world),
        commands(&world),
        routes(&world)
    );
    assert_fresh("docs/gateway/reference/reference.md", &page);
}

#[track_caller]
pub(crate) fn assert_fresh(name: &str, fresh: &str) {
    let path = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join(name);
    if env::var_os("REWRITE").is_some() {
        fs::write(&path, fresh).unwrap();
    }
    let committed = fs::read_to_string(&path).unwrap_or_default();
    let diff = TextDiff::from_lines(&*committed, fresh);
    assert!(
        committed == fresh,
        "{}\n{name} is stale; run this test with REWRITE=1",
        diff.unified_diff()
    );
}

fn row(cells: &[String]) -> String {
    let cells = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', r"\|")));
    format!("| {} |\n", cells.join(" | "))
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn code(value: &Value) -> String {
    match &*text(value) {
        "" | "null" | "[]" | "{}" => "none".to_owned(),
        text => format!("`{text}`"),
    }
}

fn settings(world: &World) -> String {
    let mut page = String::from(
        "\n## Settings\n\n[Configuration](configuration.md#settings) explains the sources and \
         scopes.\n\n| Key | Default | Scope | Meaning | Variable and flag |\n|---|---|---|---|---|\n",
    );
    let settings = world.mcpx(["settings", "list", "--json"]).json();
    for setting in settings.as_array().unwrap() {
        let when = if setting["hot"] == true {
            ""
        } else {
            ", at start"
        };
        page += &row(&[
            code(&setting["key"]),
            code(&setting["default"]),
            text(&setting["scope"]) + when,
            text(&setting["description"]),
            format!("{} {}", code(&setting["variable"]), code(&setting["flag"])),
        ]);
    }
    page
}

fn commands(world: &World) -> String {
    let mut page = format!(
        "\n## Commands\n\n```text\n{}```\n",
        world.mcpx(["help"]).stdout()
    );
    let mut commands = commands_under(world, "mcpx");
    commands.sort();
    for command in commands {
        let help = world
            .mcpx(["help"])
            .args(command.split(' ').skip(1))
            .stdout();
        let (about, rest) = help.split_once("\n\n").unwrap();
        let (rest, _) = rest.split_once("\n\nGlobal options:").unwrap();
        let (rest, _) = rest.split_once("\n\nSettings:").unwrap_or((rest, ""));
        let lines = rest.lines().filter(|line| !line.contains("-h, --help"));
        let usage = Vec::from_iter(lines.map(str::trim_end)).join("\n");
        let usage = usage.trim_end_matches("Options:").trim_end();
        let (_, examples) = help.split_once("\nExamples:").unwrap();
        write!(
            page,
            "\n### `{command}`\n\n{about}.\n\n```text\n{usage}\n\nExamples:{examples}```\n"
        )
        .unwrap();
        let flags = settings_in(&help);
        if !flags.is_empty() {
            writeln!(page, "\nSettings: {}.", flags.join(", ")).unwrap();
        }
    }
    page
}

/// Each flag under the heading `Settings`, with its shorter spelling if it has one.
fn settings_in(help: &str) -> Vec<String> {
    let section = help.lines().skip_while(|line| *line != "Settings:").skip(1);
    let mut flags: Vec<String> = Vec::new();
    for line in section.take_while(|line| line.starts_with(' ') || line.is_empty()) {
        let first = line
            .split_whitespace()
            .next()
            .filter(|word| word.starts_with("--"));
        flags.extend(first.map(|flag| format!("`{flag}`")));
        if let (Some((_, aliases)), Some(flag)) = (line.split_once("[alias"), flags.last_mut()) {
            let alias = aliases.rsplit(' ').next().unwrap().trim_end_matches(']');
            write!(flag, " (`{alias}`)").unwrap();
        }
    }
    flags
}

fn routes(world: &World) -> String {
    let mut page = String::from(
        "\n## Routes\n\n`mcpx openapi` describes each field.\n\n\
         | Route | Does | Takes | Gives |\n|---|---|---|---|\n",
    );
    let document = world.mcpx(["openapi"]).json();
    let fields = |body: &Value| {
        let schema = &body["content"]["application/json"]["schema"];
        let target = schema["$ref"]
            .as_str()
            .and_then(|it| document.pointer(&it[1..]));
        let properties = target.unwrap_or(schema)["properties"].as_object();
        let others = body["content"].as_object().into_iter().flatten();
        let others = others.filter(|(media, _)| *media != "application/json");
        let names = properties.into_iter().flatten().chain(others);
        Vec::from_iter(names.map(|(name, _)| format!("`{name}`")))
    };
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let mut takes = fields(&operation["requestBody"]);
            let parameters = operation["parameters"].as_array().unwrap().iter();
            takes.extend(
                parameters
                    .filter(|it| it["in"] == "query")
                    .map(|it| code(&it["name"])),
            );
            page += &row(&[
                format!("`{} {path}`", method.to_uppercase()),
                text(&operation["summary"]),
                takes.join(", "),
                fields(&operation["responses"]["200"]).join(", "),
            ]);
        }
    }
    page
}
