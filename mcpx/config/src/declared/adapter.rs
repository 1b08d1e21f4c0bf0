//! Reads an adapter: a program whose command lines are declared as tools.

use std::env;

use jsonc_parser::ast::Value;
use serde_json::Value as Json;

use super::{BLOCK, DESCRIPTION, DISABLED, NAME, path_from};
use crate::config_file::Owner;
use crate::fault::{Fault, Result};
use crate::fields::Fields;
use crate::keys::{Key, Keys, Shape};
use crate::kind::{Kind, ValueError};
use crate::launch::{Adapter, AdapterParam, AdapterTool, Launch, ParamType, Program};
use crate::server::Server;
use crate::settings::Settings;
use crate::timeout::Timeout;
use crate::{mask, setting, working_directory};

#[rustfmt::skip]
pub(super) const KEYS: Keys = Keys {
    owner: "Adapter",
    rows: &[
        NAME,
        DESCRIPTION,
        DISABLED,
        BLOCK,
        Key::required("command", Shape::Text, "The program to run; no shell is involved"),
        Key::optional("args", Shape::Words, "The arguments that lead each command line"),
        Key::optional("env", Shape::Pairs, "The program's own variables"),
        Key::optional("envFile", Shape::OneOrMore, "Files of NAME=VALUE lines"),
        Key::optional("cwd", Shape::Text, "Where it runs, from the directory of this file"),
        Key::optional("timeout", Shape::Like(Kind::Duration), "How long each run may take"),
        Key::required("tools", Shape::Custom, "Its command lines"),
    ],
};
#[rustfmt::skip]
pub(super) const TOOL_KEYS: Keys = Keys {
    owner: "Adapter.tools",
    rows: &[
        Key::required("name", Shape::Text, "The tool's name"),
        Key::optional("description", Shape::Text, "What the tool does"),
        Key::optional("args", Shape::Words, "Fixed arguments, such as a subcommand"),
        Key::optional("params", Shape::Custom, "What a caller may give"),
        Key::optional("stdin", Shape::Text, "The parameter that is the program's input"),
        Key::optional("json", Shape::Flag, "The output is parsed as JSON"),
        Key::optional("timeout", Shape::Like(Kind::Duration), "In place of the adapter's"),
        Key::optional("endOfOptions", Shape::Flag, "`--` precedes the positional values"),
    ],
};
#[rustfmt::skip]
pub(super) const PARAM_KEYS: Keys = Keys {
    owner: "Adapter.tools.params",
    rows: &[
        Key::required("name", Shape::Text, "The parameter's name"),
        Key::optional("description", Shape::Text, "What the parameter means"),
        Key::optional("type", Shape::Choice, "The type of its value").one_of(TYPES).by_default("string"),
        Key::optional("required", Shape::Flag, "A call must give it"),
        Key::optional("flag", Shape::Text, "The option that carries its value"),
        Key::optional("default", Shape::Custom, "Its value in a call that gives none"),
        Key::optional("enum", Shape::Custom, "The only values that it takes"),
        Key::optional("repeat", Shape::Flag, "It takes an array, and each item is passed"),
    ],
};
/// The names of `ParamType`, and `array`, which means repeated strings.
const TYPES: &[&str] = &["string", "integer", "number", "boolean", "object", "array"];

pub(super) fn parse(
    fields: &Fields<'_>,
    server: &mut Server,
    settings: &Settings,
) -> Result<Launch> {
    server.written = mask::mask_command(fields.literal("command")?.as_slice());
    let (file, expander) = (fields.document.file, &fields.document.expander);
    let (command, cwd) = (fields.required("command")?, fields.text("cwd")?);
    server.has_cwd = cwd.is_some();
    let mut program = Program {
        path: match command.contains('/') {
            true => path_from(fields, &command),
            false => command.into(),
        },
        args: fields.texts("args")?,
        env: expander.program_variables(&server.passed_variables, fields.pairs("env")?),
        cwd: cwd.map_or_else(|| file.base.clone(), |cwd| path_from(fields, &cwd)),
    };
    let timeout = timeout_of(fields)?;
    let (mut tools, mut limits) = (Vec::<AdapterTool>::new(), Vec::new());
    for entry in fields.items("tools")? {
        let entry = Fields::of(fields.document, entry, "a tool", TOOL_KEYS)?;
        let limit = timeout_of(&entry)?.or(timeout);
        let tool = tool(&entry, limit.unwrap_or_default())?;
        if tools.iter().any(|other| other.name == tool.name) {
            return Err(entry.rejected("name", "is that of another tool"));
        }
        tools.push(tool);
        limits.extend(limit);
    }
    if tools.is_empty() {
        return Err(fields.rejected("tools", "must declare at least one tool"));
    }
    if file.owner == Owner::User && !server.has_cwd {
        // Its callers give it paths, which mean nothing beside the user's config.
        let lines = tools.iter_mut().map(|tool| &mut tool.args);
        for args in lines.chain([&mut program.args]) {
            working_directory::anchor(args, &file.base);
        }
        program.cwd = working_directory::choose(expander.workspace(), server)?;
    } else if !program.cwd.is_dir() {
        fields.document.lookup.watch(&program.cwd);
        let problem = format!("is {}, which is no directory", program.cwd.display());
        return Err(fields.rejected("cwd", problem));
    }
    if !can_run(&program, fields) {
        let command = &server.written[0];
        let problem = format!("is `{command}`, and that program is not found or not executable");
        return Err(fields.rejected("command", problem));
    }
    server.call_timeout = server.call_timeout.or(longer_than_usual(&limits, settings));
    Ok(Launch::Adapter(Adapter { program, tools }.into()))
}

fn timeout_of(fields: &Fields<'_>) -> Result<Option<Timeout>> {
    let invalid = |cause| fields.error("timeout", Fault::within("`timeout`", cause));
    let parsed = fields.text("timeout")?.map(|text| text.parse()).transpose();
    parsed.map_err(ValueError::Timeout).map_err(invalid)
}

/// The longest of the tools' timeouts, if `pool.callTimeout` would cut that tool short.
fn longer_than_usual(limits: &[Timeout], settings: &Settings) -> Option<Timeout> {
    let longest = limits.iter().copied().max_by_key(|limit| limit.length())?;
    (longest.length() > settings.get(setting::POOL_CALL_TIMEOUT).length()).then_some(longest)
}

/// Whether the program can run. Watches it or, while it is missing, each place on `PATH`.
fn can_run(program: &Program, fields: &Fields<'_>) -> bool {
    let lookup = fields.document.lookup;
    let search = match program.env.iter().rfind(|(name, _)| name == "PATH") {
        Some((_, own)) => own.clone(),
        None => lookup.variable("PATH").unwrap_or_default(),
    };
    let places = env::split_paths(&search).map(|it| program.cwd.join(it).join(&program.path));
    let mut places: Vec<_> = places.collect();
    places.dedup();
    let found = places.iter().find(|place| which::which(place).is_ok());
    for place in found.map_or(&places[..], std::slice::from_ref) {
        lookup.watch(place);
    }
    found.is_some()
}

fn tool(fields: &Fields<'_>, timeout: Timeout) -> Result<AdapterTool> {
    fields.refuse_unknown()?;
    let mut params = Vec::<AdapterParam>::new();
    for entry in fields.items("params")? {
        let entry = Fields::of(fields.document, entry, "a parameter", PARAM_KEYS)?;
        let param = param(&entry)?;
        if params.iter().any(|other| other.name == param.name) {
            return Err(entry.rejected("name", "is that of another parameter"));
        }
        params.push(param);
    }
    let stdin = fields.literal("stdin")?;
    let is_input =
        |param: &AdapterParam| Some(&param.name) == stdin.as_ref() && param.flag.is_none();
    if stdin.is_some() && !params.iter().any(is_input) {
        return Err(fields.rejected("stdin", "must name one of `params` that has no `flag`"));
    }
    Ok(AdapterTool {
        name: fields.name()?,
        description: fields.literal("description")?,
        args: fields.texts("args")?,
        params,
        stdin,
        prints_json: fields.flag("json")?,
        timeout,
        has_end_of_options: fields.flag("endOfOptions")?,
    })
}

fn param<'a>(fields: &Fields<'a>) -> Result<AdapterParam> {
    fields.refuse_unknown()?;
    let written = fields.literal("type")?;
    let is_array = written.as_deref() == Some("array");
    let name = written.as_deref().filter(|_| !is_array).unwrap_or("string");
    let expected = "string, integer, number, boolean, object or array";
    let kind = ParamType::named(name).ok_or_else(|| fields.expected("type", expected))?;
    let json = |value: &Value<'a>| fields.document.json(value, None);
    let choices = fields.items("enum")?.iter().map(json);
    let choices = choices.collect::<Result<Vec<_>, _>>()?;
    if !choices.iter().all(|choice| kind.fits(choice)) {
        return Err(fields.rejected("enum", format!("must hold values of type {name}")));
    }
    let repeats = fields.flag("repeat")? || is_array;
    let default = fields.get("default").map(json).transpose()?;
    let fits = |value: &Json| kind.fits(value) && (choices.is_empty() || choices.contains(value));
    let is_sound = |default: &Json| match default {
        Json::Array(items) if repeats => items.iter().all(fits),
        value => !repeats && fits(value),
    };
    if !default.iter().all(is_sound) {
        return Err(fields.rejected("default", "does not fit `type`, `enum` and `repeat`"));
    }
    Ok(AdapterParam {
        name: fields.name()?,
        description: fields.literal("description")?,
        kind,
        is_required: fields.flag("required")? && default.is_none(),
        flag: fields.literal("flag")?.filter(|flag| !flag.is_empty()),
        default,
        choices,
        repeats,
    })
}
