//! Hollows a flag: a decoy takes over its spellings, so the program sees it as absent.
//!
//! A value parser may read stdin or open a file, so it must run once, as it does unhollowed. Every
//! parse that only finds something out therefore uses a tree [without value parsers](untyped).

use std::ffi::{OsStr, OsString};
use std::{iter, mem};

use clap::builder::Resettable::{self, Reset};
use clap::builder::ValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, Error};

use super::stand_in::stand_in;
use super::tree::GivenFlag;

const DECOY: &str = "\0decoy";
/// No command line can hold a NUL. With no spelling at all, the flag would become a positional.
const UNSPEAKABLE: &str = "\0hollow";

/// The tree, with each value taken as it is.
pub(super) fn untyped(mut command: Command) -> Command {
    for subcommand in command.get_subcommands_mut() {
        *subcommand = untyped(mem::take(subcommand));
    }
    command.mut_args(|arg| {
        if takes_values(&arg) {
            arg.value_parser(ValueParser::os_string())
        } else {
            arg
        }
    })
}

fn takes_values(arg: &Arg) -> bool {
    arg.get_action().takes_values() && arg.get_num_args().is_none_or(|count| count.takes_values())
}

/// One command line, and the flag in it that is to be ignored.
pub(super) struct Hollowing<'a> {
    /// The program's tree, built, so that it holds deferred subcommands and inherited flags.
    pub(super) tree: &'a Command,
    pub(super) args: &'a [OsString],
    /// What the tree without value parsers made of `args`. It has checked all but the values.
    pub(super) given: &'a ArgMatches,
    pub(super) flag: &'a GivenFlag<'a>,
}

pub(super) enum Hollowed {
    Absent(ArgMatches),
    /// The program cannot do without the flag, and gets a made-up value.
    StandIn(ArgMatches),
    /// A value parser refused a value.
    Refused(Error),
    /// It cannot be made to look like success.
    Impossible,
}

impl Hollowing<'_> {
    /// Parses with the flag ignored. `is_usable` says whether the program's own types take the result.
    pub(super) fn parse(&self, is_usable: fn(&ArgMatches) -> bool) -> Hollowed {
        let rehearse = |lenient: bool| {
            untyped(self.tree_with_decoy(None, lenient)).try_get_matches_from(self.args)
        };
        let has_value = |matches: &ArgMatches| {
            let own = matches_at(matches, &self.flag.path);
            own.value_source(self.flag.id).is_some()
        };
        let parsed = match rehearse(false) {
            Ok(_) => self
                .tree_with_decoy(None, false)
                .try_get_matches_from(self.args),
            Err(error) => {
                let is_missing = error.kind() == ErrorKind::MissingRequiredArgument;
                if is_missing && !rehearse(true).is_ok_and(|matches| has_value(&matches)) {
                    return self.parse_with_stand_in(is_usable);
                }
                self.parse_leniently(None)
            }
        };
        match parsed {
            Ok(matches) if is_usable(&matches) => Hollowed::Absent(matches),
            Ok(matches) if has_value(&matches) => Hollowed::Impossible,
            Ok(_) => self.parse_with_stand_in(is_usable),
            Err(error) => Hollowed::Refused(error),
        }
    }

    fn parse_with_stand_in(&self, is_usable: fn(&ArgMatches) -> bool) -> Hollowed {
        let own = (self.flag.path.iter())
            .try_fold(self.tree, |command, name| command.find_subcommand(name));
        let arg = own.and_then(|command| find(command, self.flag.id));
        let given = matches_at(self.given, &self.flag.path).get_raw(self.flag.id);
        let given: Vec<&OsStr> = given.into_iter().flatten().collect();
        let Some(value) = arg.and_then(|arg| stand_in(arg, &given)) else {
            return Hollowed::Impossible;
        };
        match self.parse_leniently(Some(value)) {
            Ok(matches) if is_usable(&matches) => Hollowed::StandIn(matches),
            Ok(_) => Hollowed::Impossible,
            Err(error) => Hollowed::Refused(error),
        }
    }

    /// For a flag that clap or another flag requires. A lenient parse stops in silence at a bad
    /// value, which shows as values that are missing; the program's own tree then names the fault.
    fn parse_leniently(&self, stand_in: Option<&'static str>) -> Result<ArgMatches, Error> {
        let tree = self.tree_with_decoy(stand_in, true);
        let expected = untyped(tree.clone()).try_get_matches_from(self.args)?;
        let matches = tree.try_get_matches_from(self.args)?;
        if raw_values(&matches) != raw_values(&expected) {
            self.tree.clone().try_get_matches_from(self.args)?;
        }
        Ok(matches)
    }

    /// The tree with the flag muted in each command of this command line that shares its value.
    fn tree_with_decoy(&self, stand_in: Option<&'static str>, lenient: bool) -> Command {
        let names: Vec<&str> = levels(self.given)
            .filter_map(ArgMatches::subcommand_name)
            .collect();
        // clap keeps one value for a global flag, also where a subcommand declares it again.
        let mut rest = names.iter();
        let mut commands =
            iter::successors(Some(self.tree), |above| above.find_subcommand(rest.next()?));
        let is_global =
            commands.any(|command| find(command, self.flag.id).is_some_and(Arg::is_global_set));

        let mut tree = self.tree.clone();
        let mut next = Some(&mut tree);
        let mut depth = 0;
        while let Some(command) = next {
            if is_global || depth == self.flag.path.len() {
                *command = with_decoy(mem::take(command), self.flag.id, stand_in);
            }
            if lenient {
                *command = mem::take(command).ignore_errors(true);
            }
            next = names
                .get(depth)
                .and_then(|name| command.find_subcommand_mut(name));
            depth += 1;
        }
        tree
    }
}

fn find<'a>(command: &'a Command, id: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| arg.get_id() == id)
}

/// The matches of the root, then those of each subcommand.
fn levels(matches: &ArgMatches) -> impl Iterator<Item = &ArgMatches> {
    iter::successors(Some(matches), |outer| Some(outer.subcommand()?.1))
}

fn matches_at<'a>(matches: &'a ArgMatches, path: &[&str]) -> &'a ArgMatches {
    levels(matches).nth(path.len()).unwrap_or(matches)
}

fn raw_values(matches: &ArgMatches) -> Vec<(&str, Vec<&OsStr>)> {
    let mut all = Vec::new();
    for level in levels(matches) {
        for id in level.ids().map(clap::Id::as_str) {
            let values = level.try_get_raw(id).ok().flatten();
            all.push((id, values.into_iter().flatten().collect()));
        }
    }
    all
}

/// A built command finds a spelling by the argument's position, so the decoy takes that very place.
fn with_decoy(command: Command, id: &str, stand_in: Option<&'static str>) -> Command {
    let replacement = find(&command, id).map(|original| muted(original, stand_in));
    let command = command.mut_args(|arg| if arg.get_id() == id { decoy(arg) } else { arg });
    command.args(replacement)
}

/// The flag under another id, which the program never reads.
fn decoy(mut arg: Arg) -> Arg {
    // An error names a value after the id, unless it has a name of its own.
    if takes_values(&arg) && arg.get_value_names().is_none() {
        let name = arg.get_id().clone();
        arg = arg.value_name(name);
    }
    // Left in place, these would still cancel other flags, which is this flag's effect.
    let detached = arg.overrides_with(Reset).conflicts_with(Reset);
    let renamed = detached.id(DECOY).overrides_with(DECOY);
    renamed.default_value(Reset)
}

/// The flag, with no way to give it.
fn muted(arg: &Arg, stand_in: Option<&'static str>) -> Arg {
    let count = arg.get_num_args().map_or(1, |count| count.min_values());
    let arg = arg.clone().long(UNSPEAKABLE).short(Reset);
    let arg = arg.alias(Reset).short_alias(Reset).env(Reset);
    match stand_in {
        Some(value) => arg.default_values(vec![value; count.max(1)]),
        None => arg,
    }
}

/// Stands in for `Arg::env` in a subject without clap's feature `env`, which it need not pay for.
#[allow(dead_code, reason = "with that feature, clap's own method wins")]
trait WithoutEnvFeature: Sized {
    fn env(self, _: Resettable<()>) -> Self {
        self
    }
}

impl WithoutEnvFeature for Arg {}
