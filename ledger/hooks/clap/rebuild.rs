//! Makes a parse's matches again, with one entry hollowed.

use std::ffi::OsString;

use super::log::{Level, Occurrence};
use super::stand_in::{other_choices, stand_ins};
use super::tree::{is_choice, Input, Part};
use crate::builder::PossibleValue;
use crate::error::ErrorKind;
use crate::parser::{ArgMatcher, Parser, Validator, ValueSource};
use crate::{Arg, ArgMatches, Command};

pub(super) struct Hollowing<'a> {
    pub(super) levels: &'a [Level],
    /// What the parse gave.
    pub(super) given: &'a ArgMatches,
    /// The uses of the hollow entry. Several flags may have one variable.
    pub(super) inputs: &'a [&'a Input],
}

pub(super) struct Hollowed {
    pub(super) rebuilt: ArgMatches,
    /// Whether the program got a stand-in.
    pub(super) is_made_up: bool,
}

/// What takes the place of an argument that is left with no value.
type Filler = (OsString, ValueSource);

impl Hollowing<'_> {
    /// `None` if nothing can be made to look like success.
    pub(super) fn rebuild(
        &self,
        root: &mut Command,
        is_usable: fn(&ArgMatches) -> bool,
    ) -> Option<Hollowed> {
        let levels = self.without_inputs(root);
        let (absent, is_missed) = self.all_levels(root, &levels, None)?;
        if !is_missed && is_usable(&absent) {
            let (rebuilt, is_made_up) = (absent, false);
            return Some(Hollowed {
                rebuilt,
                is_made_up,
            });
        }

        let input = self.inputs[0];
        let (arg, given) = self.find(root, input)?;
        // In place of a choice the program gets another of its own, which is not made up.
        let is_made_up = !matches!(input.part, Part::Choice(_));
        let (values, source) = match is_made_up {
            true => (stand_ins(&arg, &given), ValueSource::DefaultValue),
            false => (other_choices(&arg, &given), ValueSource::CommandLine),
        };
        values.into_iter().find_map(|value| {
            let (rebuilt, _) = self.all_levels(root, &levels, Some(&(value, source)))?;
            is_usable(&rebuilt).then_some(Hollowed {
                rebuilt,
                is_made_up,
            })
        })
    }

    /// The argument of an input, with the values that it was given.
    fn find(&self, root: &Command, input: &Input) -> Option<(Arg, Vec<OsString>)> {
        let (mut command, mut matches) = (root, self.given);
        for depth in 0.. {
            if let Some(arg) = command
                .find(&input.id)
                .filter(|_| input.is_at(depth, &input.id))
            {
                let given = matches.get_raw(input.id.as_str()).into_iter().flatten();
                return Some((arg.clone(), given.map(ToOwned::to_owned).collect()));
            }
            let (name, inner) = matches.subcommand()?;
            (command, matches) = (command.find_subcommand(name)?, inner);
        }
        None
    }

    fn without_inputs(&self, root: &Command) -> Vec<Level> {
        let mut levels = self.levels.to_vec();
        for input in self.inputs {
            let mut is_first = true;
            let arg = self.find(root, input).map(|(arg, _)| arg);
            for (depth, level) in levels.iter_mut().enumerate() {
                level
                    .occurrences
                    .retain_mut(|it| match (&input.part, &arg) {
                        _ if !input.is_at(depth, &it.id) => true,
                        (Part::Whole, _) | (_, None) => false,
                        (Part::Variable, _) => it.source != ValueSource::EnvVariable,
                        (Part::Repeats, _) => {
                            it.source == ValueSource::CommandLine && std::mem::take(&mut is_first)
                        }
                        (Part::Choice(choice), Some(arg)) => remove_choice(arg, choice, it),
                    });
            }
        }
        levels
    }

    /// The matches, and whether clap would have asked for the hollow argument.
    fn all_levels(
        &self,
        root: &mut Command,
        levels: &[Level],
        filler: Option<&Filler>,
    ) -> Option<(ArgMatches, bool)> {
        let (mut matcher, is_missed) = self.level(root, levels, 0, self.given, filler)?;
        let mut globals = Vec::new();
        root.get_used_global_args(&matcher, &mut globals);
        matcher.propagate_globals(&globals);
        Some((matcher.into_inner(), is_missed))
    }

    fn level(
        &self,
        command: &mut Command,
        levels: &[Level],
        depth: usize,
        given: &ArgMatches,
        filler: Option<&Filler>,
    ) -> Option<(ArgMatcher, bool)> {
        let (mut matcher, mut is_missed) = (ArgMatcher::new(command), false);
        if let Some(mut subcommand) = given.subcommand.clone() {
            // An external subcommand has no level, and stays as it is.
            if let Some(level) = levels.get(depth + 1) {
                let inner = command.find_subcommand_mut(&level.name)?;
                let rebuilt = self.level(inner, levels, depth + 1, &subcommand.matches, filler)?;
                (subcommand.matches, is_missed) = (rebuilt.0.into_inner(), rebuilt.1);
            }
            matcher.subcommand(*subcommand);
        }
        let parser = Parser::new(command);
        for it in &levels[depth].occurrences {
            let (arg, values) = (parser.cmd.find(&it.id)?, it.values.clone());
            let reacted = parser.react(
                it.ident,
                it.source,
                arg,
                values,
                it.trailing_index,
                &mut matcher,
            );
            // An error that the parse ignored is ignored again.
            if reacted.is_err() && !parser.cmd.is_ignore_errors_set() {
                return None;
            }
        }
        parser.add_defaults(&mut matcher).ok()?;

        let input = self.inputs[0];
        let arg = parser
            .cmd
            .find(&input.id)
            .filter(|_| input.is_at(depth, &input.id));
        if let Some(arg) = arg.filter(|_| !matcher.contains(&input.id)) {
            if let Some((value, source)) = filler {
                let count = arg.get_num_args().map_or(1, |it| it.min_values());
                let values = vec![value.clone(); count.max(1)];
                parser
                    .react(None, *source, arg, values, None, &mut matcher)
                    .ok()?;
            }
            let fault = Validator::new(parser.cmd)
                .validate_again(&mut matcher)
                .err();
            is_missed |= arg.is_required_set()
                || fault.is_some_and(|it| it.kind() == ErrorKind::MissingRequiredArgument);
        }
        Some((matcher, is_missed))
    }
}

/// Says whether anything is left of the occurrence. A list stays one value, as clap counts them.
fn remove_choice(arg: &Arg, choice: &PossibleValue, occurrence: &mut Occurrence) -> bool {
    if occurrence.values.is_empty() {
        let mut implied = arg.default_missing_vals.iter();
        return !implied.any(|value| is_choice(arg, choice, value));
    }
    let without_choice = |value: &OsString| match (value.to_str(), arg.get_value_delimiter()) {
        (Some(text), Some(delimiter)) => {
            let mut items = Vec::from_iter(text.split(delimiter));
            items.retain(|item| !is_choice(arg, choice, item.as_ref()));
            (!items.is_empty()).then(|| items.join(&delimiter.to_string()).into())
        }
        _ => (!is_choice(arg, choice, value)).then(|| value.clone()),
    };
    let left = occurrence.values.iter().filter_map(without_choice);
    occurrence.values = left.collect();
    !occurrence.values.is_empty()
}
