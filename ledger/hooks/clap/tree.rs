//! Which parts of a clap tree are entries, what they are called, and which a command line used.

use std::iter;

use coverage_ledger_runtime::hooks::{self, Subject};
use coverage_ledger_runtime::Declaration;

use super::log::{Level, Occurrence};
use super::{Options, Origin};
use crate::builder::{PossibleValue, StyledStr};
use crate::parser::ValueSource;
use crate::{Arg, ArgAction, ArgMatches, Command, Id};

pub(super) const REPEATED: &str = "repeated";

/// A command with its ancestors, the root first. Each is built, so it holds inherited flags too.
#[derive(Clone)]
pub(super) struct Lineage<'a> {
    commands: Vec<&'a Command>,
    subject: Subject,
    options: Options,
}

/// An entry that one command line used, apart from its command.
pub(super) struct Input {
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) facet: Option<String>,
    pub(super) id: Id,
    /// The level that defines it. `None` for a global flag, which has one value for all levels.
    pub(super) depth: Option<usize>,
    pub(super) part: Part,
}

/// How much of an argument an entry stands for.
pub(super) enum Part {
    Whole,
    Repeats,
    Variable,
    Choice(PossibleValue),
}

impl Input {
    pub(super) fn is_at(&self, depth: usize, id: &Id) -> bool {
        self.id == *id && self.depth.is_none_or(|own| own == depth)
    }
}

impl<'a> Lineage<'a> {
    pub(super) fn root(command: &'a Command, subject: Subject, options: Options) -> Self {
        Self {
            commands: vec![command],
            subject,
            options,
        }
    }

    /// Down to the last command that a parse entered.
    pub(super) fn along(mut self, levels: &[Level]) -> Self {
        for level in levels.iter().skip(1) {
            let subcommand = self.command().find_subcommand(&level.name);
            self.commands.extend(subcommand);
        }
        self
    }

    fn command(&self) -> &'a Command {
        self.commands[self.commands.len() - 1]
    }

    fn children(&self) -> Vec<Self> {
        let clap_adds_help = !self.command().is_disable_help_subcommand_set();
        let subcommands = self.command().get_subcommands();
        let own = subcommands.filter(|it| !(clap_adds_help && it.get_name() == "help"));
        let child = |subcommand: &'a Command| Self {
            commands: [&self.commands[..], &[subcommand]].concat(),
            ..*self
        };
        own.map(child).collect()
    }

    fn down_to(&self, depth: usize) -> Self {
        Self {
            commands: self.commands[..=depth].to_vec(),
            ..*self
        }
    }

    /// The words that lead to this command, and then `last`.
    fn spell(&self, last: Option<&str>) -> String {
        let binary = (!self.subject.is_main).then_some(self.subject.name);
        let path = self.commands[1..].iter().map(|step| step.get_name());
        Vec::from_iter(binary.into_iter().chain(path).chain(last)).join(" ")
    }

    /// A mere group of subcommands does nothing.
    fn is_group(&self) -> bool {
        let command = self.command();
        command.is_subcommand_required_set()
            || (command.has_subcommands()
                && command.is_arg_required_else_help_set()
                && self.own_arguments().next().is_none())
    }

    /// The root is the program itself, and no entry.
    pub(super) fn command_name(&self) -> Option<String> {
        (self.commands.len() > 1 && !self.is_group()).then(|| self.spell(None))
    }

    /// The command that ran. `None` where an external subcommand did.
    pub(super) fn invoked(&self, matches: &ArgMatches) -> Option<String> {
        let is_external = by_level(matches).count() > self.commands.len();
        self.command_name().filter(|_| !is_external)
    }

    /// What a global flag's facet for this command is called.
    fn facet(&self) -> String {
        let path = self.commands[1..].iter().map(|step| step.get_name());
        match self.commands.len() {
            1 => self.subject.name.to_owned(),
            _ => Vec::from_iter(path).join(" "),
        }
    }

    fn facets(&self) -> Vec<String> {
        let own = (!self.is_group()).then(|| self.facet());
        let children = self.children();
        (own.into_iter()
            .chain(children.iter().flat_map(Self::facets)))
        .collect()
    }

    /// Each with its name, such as `add --force` or `add <note>`.
    fn own_arguments(&self) -> impl Iterator<Item = (String, &'a Arg)> + '_ {
        let arguments = self.command().get_arguments();
        let own = arguments.filter(|arg| !prints_help(arg) && !self.inherits(arg));
        own.map(|arg| {
            let spelling = match (arg.get_long(), arg.get_short()) {
                (Some(long), _) => format!("--{long}"),
                (None, Some(short)) => format!("-{short}"),
                (None, None) => format!("<{}>", arg.get_id()),
            };
            (self.spell(Some(&spelling)), arg)
        })
    }

    fn guarded_arguments(&self) -> impl Iterator<Item = (String, &'a Arg)> + '_ {
        let own = self.own_arguments();
        own.filter(|(_, arg)| !(self.options.is_excepted)(arg))
    }

    fn inherits(&self, arg: &Arg) -> bool {
        let ancestors = &self.commands[..self.commands.len() - 1];
        arg.is_global_set() && is_global_in(ancestors, arg.get_id())
    }

    pub(super) fn declarations(&self) -> Vec<Declaration> {
        let command = self.command();
        let about = command.get_about().or(command.get_long_about());
        let own = self.command_name();
        let own = own.map(|name| declare("cli", name, about, &[command.origin]));
        let mut all = Vec::from_iter(own);
        for (name, arg) in self.guarded_arguments() {
            let (help, origins) = (
                arg.get_help().or(arg.get_long_help()),
                [arg.origin, command.origin],
            );
            for choice in choices(arg) {
                let name = format!("{name}={}", choice.get_name());
                let origins = [choice.origin, arg.origin, command.origin];
                all.push(declare("value", name, choice.get_help().or(help), &origins));
            }
            all.extend(variable(arg).map(|name| declare("env", name, help, &origins)));
            if let Some(kind) = kind_of(arg) {
                let commands = arg.is_global_set().then(|| self.facets());
                all.push(
                    declare(kind, name, help, &origins).commands(commands.unwrap_or_default()),
                );
            }
        }
        all.extend(self.children().iter().flat_map(Self::declarations));
        all
    }

    /// The inputs of a command line that parsed.
    pub(super) fn inputs(&self, levels: &[Level], matches: &ArgMatches) -> Vec<Input> {
        let mut inputs = Vec::new();
        for (depth, matches) in by_level(matches).take(self.commands.len()).enumerate() {
            for (name, arg) in self.down_to(depth).guarded_arguments() {
                let id = arg.get_id().as_str();
                // A flag that a later one has overridden is not among the matches.
                let Some(source) = matches.value_source(id) else {
                    continue;
                };
                if source == ValueSource::DefaultValue {
                    continue;
                }
                let part_of = |kind: &'static str, name: String, part: Part| Input {
                    kind,
                    name,
                    part,
                    facet: None,
                    ..self.whole(depth, "", "", arg)
                };
                if let Some(kind) = kind_of(arg) {
                    let whole = self.whole(depth, kind, &name, arg);
                    let is_repeated =
                        kind == "flag" && occurrences(levels, &whole).nth(1).is_some();
                    inputs.push(whole);
                    inputs.extend(is_repeated.then(|| Input {
                        facet: Some(REPEATED.to_owned()),
                        ..part_of(kind, name.clone(), Part::Repeats)
                    }));
                }
                let variable = variable(arg).filter(|_| source == ValueSource::EnvVariable);
                inputs.extend(variable.map(|name| part_of("env", name, Part::Variable)));
                for choice in choices(arg) {
                    let mut values = matches.get_raw(id).into_iter().flatten();
                    if values.any(|value| is_choice(arg, &choice, value)) {
                        let name = format!("{name}={}", choice.get_name());
                        inputs.push(part_of("value", name, Part::Choice(choice)));
                    }
                }
            }
        }
        inputs
    }

    /// The flags and arguments that a parse took before it failed.
    pub(super) fn attempted(&self, levels: &[Level]) -> Vec<Input> {
        let mut inputs = Vec::new();
        for depth in 0..self.commands.len() {
            for (name, arg) in self.down_to(depth).guarded_arguments() {
                inputs.extend(kind_of(arg).map(|kind| self.whole(depth, kind, &name, arg)));
            }
        }
        inputs.retain(|input| occurrences(levels, input).next().is_some());
        inputs
    }

    fn whole(&self, depth: usize, kind: &'static str, name: &str, arg: &Arg) -> Input {
        Input {
            kind,
            name: name.to_owned(),
            facet: hooks::is_per_command(name).then(|| self.facet()),
            id: arg.get_id().clone(),
            depth: (!is_global_in(&self.commands, arg.get_id())).then_some(depth),
            part: Part::Whole,
        }
    }
}

/// The location is the first of `origins` that is in the workspace.
fn declare(kind: &str, name: String, help: Option<&StyledStr>, origins: &[Origin]) -> Declaration {
    let mut locations = origins.iter().filter_map(|origin| origin.0);
    let declaration =
        Declaration::new(kind, name).at(locations.find(|it| !it.file().starts_with('/')));
    match help {
        Some(help) => declaration.help(help.to_string()),
        None => declaration,
    }
}

/// The matches of the root, then those of each subcommand.
fn by_level(matches: &ArgMatches) -> impl Iterator<Item = &ArgMatches> {
    iter::successors(Some(matches), |outer| Some(outer.subcommand()?.1))
}

/// The times that the command line itself gave the input.
fn occurrences<'a>(levels: &'a [Level], input: &'a Input) -> impl Iterator<Item = &'a Occurrence> {
    levels.iter().enumerate().flat_map(move |(depth, level)| {
        let given = level.occurrences.iter();
        given.filter(move |it| it.source == ValueSource::CommandLine && input.is_at(depth, &it.id))
    })
}

fn is_global_in(commands: &[&Command], id: &Id) -> bool {
    let mut arguments = commands.iter().flat_map(|command| command.get_arguments());
    arguments.any(|arg| arg.is_global_set() && arg.get_id() == id)
}

/// A required positional cannot be absent, so it is no entry.
fn kind_of(arg: &Arg) -> Option<&'static str> {
    match arg.is_positional() {
        true => (!arg.is_required_set()).then_some("arg"),
        false => Some("flag"),
    }
}

/// All but the default.
fn choices(arg: &Arg) -> Vec<PossibleValue> {
    let mut choices = arg.get_possible_values();
    let defaults = arg.get_default_values();
    choices.retain(|choice| !defaults.iter().any(|it| is_choice(arg, choice, it)));
    choices
}

pub(super) fn is_choice(arg: &Arg, choice: &PossibleValue, value: &std::ffi::OsStr) -> bool {
    (value.to_str()).is_some_and(|value| choice.matches(value, arg.is_ignore_case_set()))
}

fn variable(arg: &Arg) -> Option<String> {
    #[cfg(feature = "env")]
    return Some(arg.get_env()?.to_str()?.to_owned());
    #[cfg(not(feature = "env"))]
    None
}

/// Which of these actions exist depends on clap's version.
fn prints_help(arg: &Arg) -> bool {
    use ArgAction::{Append, Count, Set, SetFalse, SetTrue};
    !matches!(arg.get_action(), Append | Count | Set | SetFalse | SetTrue)
}
