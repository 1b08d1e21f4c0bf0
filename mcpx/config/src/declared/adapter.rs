//! A program whose command lines are declared as tools.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use jsonc_parser::ast::Value;
use rustix::fs::{Access, access};
use serde_json::Value as Json;

use super::{BLOCK, DESCRIPTION, DISABLED, Fields, NAME};
use crate::keys::{Key, Keys};
use crate::{
    Error, Launch, Owner, Program, Server, Settings, Timeout, setting, shown, user_directory,
};

pub(super) const KEYS: Keys = Keys {
    owner: "Adapter",
    rows: &[
        NAME,
        DESCRIPTION,
        DISABLED,
        BLOCK,
        Key::required("command", "The program to run; no shell is involved"),
        Key::optional("args", "The arguments that lead each command line"),
        Key::optional("env", "The program's own variables"),
        Key::optional("envFile", "Files of NAME=VALUE lines"),
        Key::optional("cwd", "Where it runs, from the directory of this file"),
        Key::optional("timeout", "How long each run may take"),
        Key::required("tools", "Its command lines"),
    ],
};
pub(super) const TOOL_KEYS: Keys = Keys {
    owner: "Adapter.tools",
    rows: &[
        Key::required("name", "The tool's name"),
        Key::optional("description", "What the tool does"),
        Key::optional("args", "Fixed arguments, such as a subcommand"),
        Key::optional("params", "What a caller may give"),
        Key::optional("stdin", "The parameter that is the program's input"),
        Key::optional("json", "The output is parsed as JSON"),
        Key::optional("timeout", "In place of the adapter's"),
        Key::optional("endOfOptions", "`--` precedes the positional values"),
    ],
};
pub(super) const PARAM_KEYS: Keys = Keys {
    owner: "Adapter.tools.params",
    rows: &[
        Key::required("name", "The parameter's name"),
        Key::optional("description", "What the parameter means"),
        Key::optional("type", "The type of its value")
            .one_of(TYPES)
            .by_default("string"),
        Key::optional("required", "A call must give it"),
        Key::optional("flag", "The option that carries its value"),
        Key::optional("default", "Its value in a call that gives none"),
        Key::optional("enum", "The only values that it takes"),
        Key::optional("repeat", "It takes an array, and each item is passed"),
    ],
};
/// The names of the variants of `ParamType` in their order, and then that for repeated strings.
const TYPES: &[&str] = &["string", "integer", "number", "boolean", "object", "array"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    /// With the arguments that lead every command line.
    pub program: Program,
    pub tools: Vec<AdapterTool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdapterTool {
    pub name: String,
    pub description: Option<String>,
    pub args: Vec<String>,
    pub params: Vec<AdapterParam>,
    /// The parameter that is the program's input, and no argument.
    pub stdin: Option<String>,
    pub prints_json: bool,
    pub timeout: Timeout,
    /// Whether the program takes `--` to mean that no option follows.
    pub has_end_of_options: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdapterParam {
    pub name: String,
    pub description: Option<String>,
    /// Of each item, if it repeats.
    pub kind: ParamType,
    pub is_required: bool,
    pub flag: Option<String>,
    pub default: Option<Json>,
    /// Empty if any value will do.
    pub choices: Vec<Json>,
    pub repeats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamType {
    String,
    Integer,
    Number,
    Boolean,
    Object,
}

impl ParamType {
    const ALL: [Self; 5] = [
        Self::String,
        Self::Integer,
        Self::Number,
        Self::Boolean,
        Self::Object,
    ];

    pub fn name(self) -> &'static str {
        TYPES[self as usize]
    }

    pub fn fits(self, value: &Json) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Object => value.is_object(),
        }
    }
}

pub(super) fn parse(
    fields: &Fields<'_, '_>,
    server: &mut Server,
    settings: &Settings,
) -> Result<Launch, Error> {
    server.written = shown::mask_command(fields.literal("command")?.as_slice());
    let (file, expander) = (fields.document.file, &fields.document.expander);
    let (command, cwd) = (fields.required("command")?, fields.text("cwd")?);
    server.has_cwd = cwd.is_some();
    let mut program = Program {
        path: match command.contains('/') {
            true => fields.path(&command),
            false => command.into(),
        },
        args: fields.texts("args")?,
        env: expander.program_variables(&server.passed_variables, fields.pairs("env")?),
        cwd: cwd.map_or_else(|| file.base.clone(), |it| fields.path(&it)),
    };
    let timeout = fields.limit("timeout")?;
    let (mut tools, mut limits) = (Vec::<AdapterTool>::new(), Vec::new());
    for entry in fields.items("tools")? {
        let entry = Fields::of(fields.document, entry, "a tool", TOOL_KEYS)?;
        let limit = entry.limit("timeout")?.or(timeout);
        let tool = tool(&entry, limit.unwrap_or_default())?;
        if tools.iter().any(|other| other.name == tool.name) {
            return Err(entry.fault("name", "is that of another tool"));
        }
        tools.push(tool);
        limits.extend(limit);
    }
    if tools.is_empty() {
        return Err(fields.fault("tools", "must declare at least one tool"));
    }
    if file.owner == Owner::User && !server.has_cwd {
        // Its callers give it paths, which mean nothing beside the user's config.
        let lines = tools.iter_mut().map(|tool| &mut tool.args);
        for args in lines.chain([&mut program.args]) {
            user_directory::anchor(args, &file.base);
        }
        let chosen = user_directory::choose(expander.workspace(), server);
        program.cwd = chosen.map_err(Error::Invalid)?;
    } else if !program.cwd.is_dir() {
        fields.watch(&program.cwd);
        let cause = format!("is {}, which is no directory", program.cwd.display());
        return Err(fields.fault("cwd", cause));
    }
    if !can_run(&program, fields) {
        let written = &server.written[0];
        let cause = format!("is `{written}`, and that program is not found or not executable");
        return Err(fields.fault("command", cause));
    }
    server.call_timeout = server.call_timeout.or(longer_than_usual(&limits, settings));
    Ok(Launch::Adapter(Adapter { program, tools }.into()))
}

/// A tool that is given long must not be cut short by the limit on all calls.
fn longer_than_usual(limits: &[Timeout], settings: &Settings) -> Option<Timeout> {
    let length = |limit: &Timeout| limit.duration().unwrap_or(Duration::MAX);
    let longest = limits.iter().copied().max_by_key(length)?;
    (length(&longest) > length(&settings.get(setting::POOL_CALL_TIMEOUT))).then_some(longest)
}

/// Watches the program or, while there is none, each place where it may appear.
fn can_run(program: &Program, fields: &Fields<'_, '_>) -> bool {
    let own = program.env.iter().rfind(|(name, _)| name == "PATH");
    let search = own.map(|(_, value)| value.clone());
    let search = (search.or_else(|| fields.document.lookup.variable("PATH"))).unwrap_or_default();
    let places = env::split_paths(&search).map(|it| program.cwd.join(it).join(&program.path));
    let mut places = Vec::from_iter(places);
    places.dedup();
    let runs = |path: &&PathBuf| path.is_file() && access(*path, Access::EXEC_OK).is_ok();
    let found = places.iter().find(runs);
    for place in found.map_or(&places[..], std::slice::from_ref) {
        fields.watch(place);
    }
    found.is_some()
}

fn tool(fields: &Fields<'_, '_>, timeout: Timeout) -> Result<AdapterTool, Error> {
    fields.refuse_unknown()?;
    let mut params = Vec::<AdapterParam>::new();
    for entry in fields.items("params")? {
        let entry = Fields::of(fields.document, entry, "a parameter", PARAM_KEYS)?;
        let param = param(&entry)?;
        if params.iter().any(|other| other.name == param.name) {
            return Err(entry.fault("name", "is that of another parameter"));
        }
        params.push(param);
    }
    let stdin = fields.literal("stdin")?;
    let is_input = |it: &AdapterParam| Some(&it.name) == stdin.as_ref() && it.flag.is_none();
    if stdin.is_some() && !params.iter().any(is_input) {
        return Err(fields.fault("stdin", "must name one of `params` that has no `flag`"));
    }
    Ok(AdapterTool {
        name: fields.name()?,
        description: fields.literal("description")?,
        args: fields.texts("args")?,
        params,
        stdin,
        prints_json: fields.switch("json")?,
        timeout,
        has_end_of_options: fields.switch("endOfOptions")?,
    })
}

fn param<'a>(fields: &Fields<'_, 'a>) -> Result<AdapterParam, Error> {
    fields.refuse_unknown()?;
    let written = fields.literal("type")?;
    let is_array = written.as_deref() == Some("array");
    let kind = match written.filter(|_| !is_array) {
        None => ParamType::String,
        Some(name) => {
            (ParamType::ALL.into_iter().find(|it| it.name() == name)).ok_or_else(|| {
                let cause = "must be string, integer, number, boolean, object or array";
                fields.fault("type", cause)
            })?
        }
    };
    let json = |value: &Value<'a>| fields.document.json(value, None);
    let choices = fields.items("enum")?.iter().map(json);
    let choices = choices.collect::<Result<Vec<_>, _>>()?;
    if !choices.iter().all(|choice| kind.fits(choice)) {
        return Err(fields.fault("enum", format!("must hold values of type {}", kind.name())));
    }
    let repeats = fields.switch("repeat")? || is_array;
    let default = fields.get("default").map(json).transpose()?;
    let fits = |value: &Json| kind.fits(value) && (choices.is_empty() || choices.contains(value));
    let is_sound = match &default {
        None => true,
        Some(Json::Array(items)) if repeats => items.iter().all(fits),
        Some(value) => !repeats && fits(value),
    };
    if !is_sound {
        return Err(fields.fault("default", "does not fit `type`, `enum` and `repeat`"));
    }
    Ok(AdapterParam {
        name: fields.name()?,
        description: fields.literal("description")?,
        kind,
        is_required: fields.switch("required")? && default.is_none(),
        flag: fields.literal("flag")?.filter(|flag| !flag.is_empty()),
        default,
        choices,
        repeats,
    })
}
