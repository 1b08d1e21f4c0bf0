//! Which commands and flags of a clap tree are entries, and what they are called.

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::Declaration;

/// A command with its ancestors, the root first. Each is built, so it holds inherited flags too.
#[derive(Clone)]
pub(super) struct Lineage<'a>(Vec<&'a Command>);

/// A flag that a command line or the environment gave.
pub(super) struct GivenFlag<'a> {
    pub(super) name: String,
    pub(super) id: &'a str,
    /// The subcommands that lead to the one that defines it.
    pub(super) path: Vec<&'a str>,
}

/// The entries that one command line used.
pub(super) struct Invocation<'a> {
    pub(super) command: Option<String>,
    pub(super) flags: Vec<GivenFlag<'a>>,
}

impl<'a> Lineage<'a> {
    pub(super) fn root(command: &'a Command) -> Self {
        Self(vec![command])
    }

    fn child(&self, subcommand: &'a Command) -> Self {
        Self([&self.0[..], &[subcommand]].concat())
    }

    fn command(&self) -> &'a Command {
        self.0[self.0.len() - 1]
    }

    fn path(&self) -> Vec<&'a str> {
        self.0[1..].iter().map(|step| step.get_name()).collect()
    }

    /// The root is the program itself, and a mere group of subcommands does nothing.
    fn command_name(&self) -> Option<String> {
        let command = self.command();
        let is_group = command.is_subcommand_required_set()
            || (command.has_subcommands()
                && command.is_arg_required_else_help_set()
                && command.get_positionals().next().is_none()
                && self.own_flags().next().is_none());
        (self.0.len() > 1 && !is_group).then(|| self.path().join(" "))
    }

    fn own_flags(&self) -> impl Iterator<Item = (String, &'a Arg)> {
        let arguments = self.command().get_arguments();
        let own = arguments.filter(|arg| !prints_help(arg) && !self.inherits(arg));
        own.filter_map(|arg| {
            let long = arg.get_long().map(|long| format!("--{long}"));
            let spelling = long.or_else(|| Some(format!("-{}", arg.get_short()?)))?;
            Some(([&self.path()[..], &[&spelling]].concat().join(" "), arg))
        })
    }

    fn inherits(&self, arg: &Arg) -> bool {
        let ancestors = &self.0[..self.0.len() - 1];
        let mut above = ancestors.iter().flat_map(|command| command.get_arguments());
        arg.is_global_set()
            && above.any(|other| other.is_global_set() && other.get_id() == arg.get_id())
    }

    pub(super) fn declarations(&self, is_excepted: fn(&Arg) -> bool) -> Vec<Declaration> {
        let command = self
            .command_name()
            .map(|name| Declaration::new("cli", name));
        let flags = self.own_flags().filter(|(_, arg)| !is_excepted(arg));
        let mut declarations: Vec<Declaration> = command
            .into_iter()
            .chain(flags.map(|(name, _)| Declaration::new("flag", name)))
            .collect();
        let clap_adds_help = !self.command().is_disable_help_subcommand_set();
        for subcommand in self.command().get_subcommands() {
            if !(clap_adds_help && subcommand.get_name() == "help") {
                declarations.extend(self.child(subcommand).declarations(is_excepted));
            }
        }
        declarations
    }

    pub(super) fn invocation(
        &self,
        matches: &ArgMatches,
        is_excepted: fn(&Arg) -> bool,
    ) -> Invocation<'a> {
        let mut invocation = Invocation {
            command: None,
            flags: Vec::new(),
        };
        match matches.subcommand() {
            None => invocation.command = self.command_name(),
            // clap keeps an external subcommand's arguments under the empty id.
            Some((_, inner)) if inner.ids().any(|id| id == "") => {}
            Some((name, inner)) => {
                if let Some(subcommand) = self.command().find_subcommand(name) {
                    invocation = self.child(subcommand).invocation(inner, is_excepted);
                }
            }
        }
        for (name, arg) in self.own_flags() {
            if !is_excepted(arg) && is_given(arg, matches) {
                let (id, path) = (arg.get_id().as_str(), self.path());
                invocation.flags.push(GivenFlag { name, id, path });
            }
        }
        invocation
    }
}

fn is_given(arg: &Arg, matches: &ArgMatches) -> bool {
    let source = matches.value_source(arg.get_id().as_str());
    source.is_some_and(|source| source != ValueSource::DefaultValue)
}

fn prints_help(arg: &Arg) -> bool {
    use ArgAction::{Help, HelpLong, HelpShort, Version};
    matches!(arg.get_action(), Help | HelpShort | HelpLong | Version)
}
