//! Parses the command line. It builds only the chosen command, and help only when that is shown.

use std::env;
use std::ffi::{OsStr, OsString};

use clap::error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
use clap::{ArgAction, ArgMatches, Command, FromArgMatches};
use coverage_ledger_probe as probe;

use crate::error::Error;
use crate::tree::{self, Cli};
use crate::{help, output, setting_flags};

/// This process's arguments. It exits if they are wrong, or ask for help or the version.
pub(crate) fn parse_or_exit() -> (Cli, ArgMatches) {
    let args: Vec<OsString> = env::args_os().collect();
    if let Some(Ok(parsed)) = tree::narrowed(&args).map(|tree| parse(tree, &args)) {
        return parsed;
    }
    // An error or a suggestion may need the other commands.
    let is_named = |name: &str| args.iter().any(|arg| arg == name);
    let parsed = parse(tree::command(is_named), &args).or_else(|error| match error.kind() {
        DisplayHelp if let Some(parsed) = parse_tool_help(&args) => Ok(parsed),
        DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand => parse(help::tree(), &args),
        _ => Err(error),
    });
    parsed.unwrap_or_else(|error| {
        let mut own_args = args.iter().take_while(|arg| *arg != "--");
        if error.use_stderr() && own_args.any(|arg| arg == "--json") {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default();
            let words = cause.trim_start_matches("error:").split_whitespace();
            let error = Error::usage(words.collect::<Vec<_>>().join(" "));
            let _ = output::print_json(&error.into_body());
        }
        error.exit()
    })
}

/// The call in a line that asks for help, if that names a tool, whose own help is then meant.
fn parse_tool_help(args: &[OsString]) -> Option<(Cli, ArgMatches)> {
    args.iter().find(|arg| *arg == "call")?;
    let others = args.iter().filter(|arg| *arg != "--help" && *arg != "-h");
    let others: Vec<_> = others.cloned().collect();
    let (mut cli, matches) = parse(tree::command(|name| name == "call"), &others).ok()?;
    match &mut cli.command {
        tree::Command::Call(words) if words.call.tool.contains('.') => words.help = true,
        _ => return None,
    }
    Some((cli, matches))
}

fn parse(tree: Command, args: &[OsString]) -> Result<(Cli, ArgMatches), clap::Error> {
    let tree = setting_flags::accept_anywhere(tree, args);
    let args = gather_repeated(&tree, args.to_vec());
    let matches = probe::Cli::new(tree)
        .reports_outcome()
        .except_flags(|arg| setting_flags::setting_of(arg.get_id()).is_some())
        .try_get_matches_from(args)?;
    Ok((Cli::from_arg_matches(&matches)?, matches))
}

/// Moves each repeated global flag, with its value, behind the other words and before any `--`.
///
/// Of `--profile a ls --profile b`, clap would keep only the values that follow the last command.
fn gather_repeated(tree: &Command, mut args: Vec<OsString>) -> Vec<OsString> {
    let end = args.iter().position(|word| word == "--");
    let escaped = args.split_off(end.unwrap_or(args.len()));
    for flag in repeatable_globals(tree) {
        let is_flag = |word: &OsStr| {
            let mut parts = word.as_encoded_bytes().split(|byte| *byte == b'=');
            parts.next() == Some(flag.as_bytes())
        };
        if args.iter().filter(|word| is_flag(word)).count() < 2 {
            continue;
        }
        let mut follows_flag = false;
        let moved = args.extract_if(.., |word| {
            let is_value = follows_flag && !word.as_encoded_bytes().starts_with(b"-");
            follows_flag = *word == *flag;
            is_value || is_flag(word)
        });
        let moved: Vec<_> = moved.collect();
        args.extend(moved);
    }
    args.extend(escaped);
    args
}

fn repeatable_globals(command: &Command) -> Vec<String> {
    let own = command
        .get_arguments()
        .filter(|arg| arg.is_global_set() && matches!(arg.get_action(), ArgAction::Append))
        .filter_map(|arg| Some(format!("--{}", arg.get_long()?)));
    let inner = command.get_subcommands().flat_map(repeatable_globals);
    own.chain(inner).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_examples(command: &Command, path: &[&str]) {
        let examples: Vec<_> = help::examples(&path.join(" ")).collect();
        assert!(!examples.is_empty(), "{path:?} has no example");
        for example in examples {
            let words = shell_words::split(example).unwrap();
            let words = words.into_iter().take_while(|word| word != ">");
            let args: Vec<OsString> = words.map(Into::into).collect();
            let tree = tree::narrowed(&args).unwrap();
            let (_, matches) = parse(tree, &args).unwrap_or_else(|error| panic!("{error}"));
            let levels = std::iter::successors(matches.subcommand(), |(_, at)| at.subcommand());
            let chosen: Vec<_> = levels.map(|(name, _)| name).collect();
            assert!(chosen.starts_with(path), "{example}");
        }
        for inner in command.get_subcommands() {
            check_examples(inner, &[path, &[inner.get_name()]].concat());
        }
    }

    #[test]
    fn each_command_has_examples_that_parse_as_that_command() {
        let mut root = help::tree();
        root.build();
        check_examples(&root, &[]);
    }
}
