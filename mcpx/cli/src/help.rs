//! The help, the man page and the completions: the command tree with its headings and examples.

use std::io::{self, Write};

use clap::Command;
use clap::builder::StyledStr;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::error::{Error, Result};
use crate::tree;

/// The headings of `mcpx --help`, each with its commands.
const GROUPS: [(&str, &str); 9] = [
    ("Set up", "init servers registry auth trust config settings"),
    ("Find tools", "ls search types catalog"),
    ("Use servers", "call try prompts resources adapter api"),
    (
        "Run scripts",
        "exec run scripts diagnose recipes prompt artifact",
    ),
    ("Handle long calls and questions", "task elicit ask"),
    ("Connect other programs", "host serve plugin request"),
    (
        "Manage the daemon",
        "status refresh restart stop session daemon",
    ),
    ("See what happened", "log stats history doctor"),
    ("Read the reference", "help man completion openapi"),
];

/// One command line on each line. Each starts with all the words of its command.
const EXAMPLES: &str = include_str!("examples.txt");

/// The examples of a command, given as all its words. A group of commands shows its first three.
pub(crate) fn examples(path: &str) -> impl Iterator<Item = &'static str> {
    let prefix = format!("mcpx {path}");
    let is_own = move |line: &&str| {
        let rest = line.strip_prefix(prefix.trim_end());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    EXAMPLES.lines().filter(is_own).take(3)
}

/// The whole tree, with all that its help shows.
pub(crate) fn tree() -> Command {
    let root = with_examples(tree::command(|_| true), "");
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    let styles = root.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    for (heading, names) in GROUPS {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for command in names.split(' ').flat_map(|name| root.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
            let aliases = command.get_visible_aliases();
            let aliases: String = aliases.map(|alias| format!(" [alias: {alias}]")).collect();
            template += &format!("  {literal}{name:10}{literal:#}  {about}{aliases}\n");
        }
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

fn with_examples(command: Command, path: &str) -> Command {
    let header = command.get_styles().get_header();
    let lines: String = examples(path).map(|line| format!("\n  {line}")).collect();
    let text = StyledStr::from(format!("{header}Examples:{header:#}{lines}"));
    command.after_help(text).mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, path.trim_start())
    })
}

fn built_tree() -> Command {
    let mut root = tree();
    root.build();
    root
}

/// The help of the command with these words.
pub(crate) fn of_command(path: &[String]) -> Result<String> {
    let mut command = &mut built_tree();
    for name in path {
        command = command.find_subcommand_mut(name).ok_or_else(|| {
            let path = path.join(" ");
            Error::usage(format!("unknown command `{path}`; `mcpx help` lists them"))
        })?;
    }
    Ok(command.render_help().to_string())
}

pub(crate) fn completion(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut tree(), "mcpx", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    // The generated script knows the commands and flags, and asks mcpx for names first.
    let asking_first = |names: &str| {
        let start = "_mcpx() {\n";
        let hooked = format!("{names}\n{start}    _mcpx_names \"$@\" && return\n");
        script.replacen(start, &hooked, 1)
    };
    match shell {
        Shell::Bash => asking_first(include_str!("completion/names.bash")),
        Shell::Zsh => asking_first(include_str!("completion/names.zsh")),
        Shell::Fish => script + include_str!("completion/names.fish"),
        _ => script,
    }
}

/// The man page, which has a section for each command.
pub(crate) fn man() -> String {
    let (root, mut page) = (built_tree(), Vec::new());
    let man = Man::new(root.clone());
    let rendered = man
        .render_title(&mut page)
        .and_then(|()| man.render_name_section(&mut page))
        .and_then(|()| man.render_synopsis_section(&mut page))
        .and_then(|()| man.render_options_section(&mut page))
        .and_then(|()| render_commands(&root, &mut page));
    rendered.expect("a vector takes every write");
    String::from_utf8_lossy(&page).into_owned()
}

fn render_commands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        let name = command.get_bin_name().unwrap_or_default();
        let about = command.get_about().unwrap_or_default();
        writeln!(page, ".SH \"{name}\"\n{about}.")?;
        if !command.is_subcommand_required_set() {
            // The page has listed the global flags once already.
            let man = Man::new(command.clone().mut_args(|arg| {
                let is_common = arg.is_global_set() || arg.get_id() == "help";
                arg.hide(is_common)
            }));
            let mut sections = Vec::new();
            man.render_synopsis_section(&mut sections)?;
            man.render_options_section(&mut sections)?;
            let sections = String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ");
            writeln!(page, "{sections}.SS EXAMPLES\n.nf")?;
            for line in examples(name.trim_start_matches("mcpx ")) {
                writeln!(page, "{}", line.replace('-', r"\-").replace('\'', r"\(aq"))?;
            }
            writeln!(page, ".fi")?;
        }
        render_commands(command, page)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_under_one_heading() {
        let root = tree();
        let mut commands: Vec<_> = root.get_subcommands().map(Command::get_name).collect();
        let grouped = GROUPS.iter().flat_map(|(_, names)| names.split(' '));
        let mut grouped: Vec<_> = grouped.collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }

    #[test]
    fn each_example_is_shown_by_some_command() {
        let root = built_tree();
        for line in EXAMPLES.lines().filter(|line| !line.is_empty()) {
            let words: Vec<_> = line.split(' ').skip(1).collect();
            let mut command = &root;
            let path = words.iter().map_while(|word| {
                command = command.find_subcommand(word)?;
                Some(command.get_name())
            });
            let path = path.collect::<Vec<_>>().join(" ");
            assert!(examples(&path).any(|shown| shown == line), "{line}");
        }
    }
}
