//! Hollows a flag: a decoy takes over its spellings, so the program sees it as absent.

use std::ffi::OsString;

use clap::builder::Resettable::{self, Reset};
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command};

use super::Cli;
use super::stand_in::stand_in;
use super::tree::GivenFlag;

const DECOY: &str = "\0decoy";
/// No command line can hold a NUL. With no spelling at all, the flag would become a positional.
const UNSPEAKABLE: &str = "\0hollow";

/// Parses `args` again with `flag` ignored. `None` if that cannot be made to look like success.
pub(super) fn parse_without(
    flag: &GivenFlag<'_>,
    cli: &Cli,
    args: &[OsString],
    given: &ArgMatches,
) -> Option<ArgMatches> {
    let (command, id) = (&cli.command, flag.arg.get_id().as_str());
    let parse = |replacement: &Arg, lenient: bool| {
        with_decoy(command.clone(), &flag.path, replacement)
            .ignore_errors(lenient)
            .try_get_matches_from(args)
    };
    let source = |matches: &ArgMatches| matches_at(matches, &flag.path).value_source(id);
    if !is_defined(command, &flag.path, id) {
        return None;
    }

    // Lenient, because other flags may require this one. The real tree has validated them all.
    let mute = muted(flag.arg);
    let mut hollow = parse(&mute, true).ok()?;

    let is_missing = |error: clap::Error| error.kind() == ErrorKind::MissingRequiredArgument;
    let is_needed = !(cli.is_usable)(&hollow) || parse(&mute, false).is_err_and(is_missing);
    if is_needed && source(&hollow).is_none() {
        let values = matches_at(given, &flag.path).get_raw(id);
        let value = stand_in(flag.arg, &values.into_iter().flatten().collect::<Vec<_>>())?;
        let count = flag.arg.get_num_args()?.min_values().max(1);
        hollow = parse(
            &mute.required(false).default_values(vec![value; count]),
            true,
        )
        .ok()?;
    }
    (cli.is_usable)(&hollow).then_some(hollow)
}

/// False inside a deferred subcommand, which cannot be edited.
fn is_defined(command: &Command, path: &[&str], id: &str) -> bool {
    path.iter()
        .try_fold(command, |command, name| command.find_subcommand(name))
        .is_some_and(|command| command.get_arguments().any(|arg| arg.get_id() == id))
}

fn matches_at<'a>(matches: &'a ArgMatches, path: &[&str]) -> &'a ArgMatches {
    path.iter().fold(matches, |matches, _| {
        matches.subcommand().map_or(matches, |(_, inner)| inner)
    })
}

fn with_decoy(command: Command, path: &[&str], replacement: &Arg) -> Command {
    if let [name, rest @ ..] = path {
        return command.mut_subcommand(name, |inner| with_decoy(inner, rest, replacement));
    }
    let mut decoy = None;
    let command = command.mut_arg(replacement.get_id(), |original| {
        // Left in place, these would still cancel other flags, which is this flag's effect.
        let detached = original.overrides_with(Reset).conflicts_with(Reset);
        decoy = Some(detached.group(Reset).id(DECOY).overrides_with(DECOY));
        replacement.clone()
    });
    command.args(decoy)
}

/// The flag, with no way to give it.
fn muted(arg: &Arg) -> Arg {
    let arg = arg.clone().long(UNSPEAKABLE).short(Reset);
    arg.alias(Reset).short_alias(Reset).env(Reset)
}

/// Stands in for `Arg::env` in a subject without clap's feature `env`, which it need not pay for.
#[allow(dead_code, reason = "with that feature, clap's own method wins")]
trait WithoutEnvFeature: Sized {
    fn env(self, _: Resettable<()>) -> Self {
        self
    }
}

impl WithoutEnvFeature for Arg {}
