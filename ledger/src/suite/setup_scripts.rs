//! Makes each of nextest's setup scripts run once, however often nextest is started.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, TableLike};

/// Which setup scripts a start of nextest runs.
#[derive(Clone, Copy)]
pub(super) enum Scripts {
    All,
    None,
    /// Those that no earlier start of this kind has run. The others give their variables again.
    Once,
}

/// `$0` is the file that keeps the script's variables.
const RUN_ONCE: &str =
    r#"if [ -e "$0" ]; then cat "$0" > "$NEXTEST_ENV"; else "$@" && cp "$NEXTEST_ENV" "$0"; fi"#;

/// The directories that a script's command can refer to, and one for what the scripts leave.
pub(super) struct Directories<'a> {
    pub(super) workspace: &'a Path,
    pub(super) target: &'a Path,
    pub(super) scratch: &'a Path,
}

/// Takes out the rules that give tests their scripts.
pub(super) fn remove(config: &mut DocumentMut) {
    for profile in tables(config.get_mut("profile")) {
        profile.remove("scripts");
    }
}

pub(super) fn run_once(config: &mut DocumentMut, directories: &Directories<'_>) {
    let scripts = config.get_mut("scripts").and_then(Item::as_table_like_mut);
    let setup = tables(scripts.and_then(|scripts| scripts.get_mut("setup")));
    for (index, script) in setup.enumerate() {
        let kept = directories.scratch.join(format!("setup-{index}.env"));
        // nextest itself reports a command that is malformed.
        let command = script.get_mut("command");
        let _ = command.and_then(|command| wrap(command, &kept, directories));
    }
}

fn tables(parent: Option<&mut Item>) -> impl Iterator<Item = &mut dyn TableLike> {
    let parent = parent.and_then(Item::as_table_like_mut).into_iter();
    let children = parent.flat_map(|parent| parent.iter_mut());
    children.filter_map(|(_, child)| child.as_table_like_mut())
}

/// A command is a string, a list, or a table with one of those as its `command-line`.
fn wrap(command: &mut Item, kept: &Path, directories: &Directories<'_>) -> Option<()> {
    let base = match command.get("relative-to").and_then(Item::as_str) {
        Some("workspace-root") => directories.workspace,
        Some("target") => directories.target,
        _ => Path::new(""),
    };
    let line = if command.is_table_like() {
        let table = command.as_table_like_mut()?;
        table.remove("relative-to");
        table.get_mut("command-line")?
    } else {
        command
    };
    let words: Vec<String> = match line.as_array() {
        Some(words) => {
            let words = words.iter().map(|word| word.as_str().map(str::to_owned));
            words.collect::<Option<_>>()?
        }
        None => shell_words::split(line.as_str()?).ok()?,
    };
    let (program, arguments) = words.split_first()?;
    let program = base.join(program);
    let mut wrapped = Array::from_iter(["sh", "-c", RUN_ONCE, kept.to_str()?, program.to_str()?]);
    wrapped.extend(arguments);
    *line = toml_edit::value(wrapped);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::{Directories, RUN_ONCE, run_once};

    #[test]
    fn each_form_of_a_command_keeps_its_program_and_arguments() {
        for (command, program) in [
            (r#""x 'a b'""#, "x"),
            ("['./x', 'a b']", "./x"),
            ("{ command-line = ['x', 'a b'] }", "x"),
            (
                "{ command-line = ['x', 'a b'], relative-to = 'target' }",
                "/t/x",
            ),
            (
                r#"{ command-line = "x 'a b'", relative-to = 'workspace-root' }"#,
                "/w/x",
            ),
        ] {
            let mut config = format!("[scripts.setup.s]\ncommand = {command}")
                .parse()
                .unwrap();
            let [workspace, target, scratch] = ["/w", "/t", "/s"].map(AsRef::as_ref);
            run_once(
                &mut config,
                &Directories {
                    workspace,
                    target,
                    scratch,
                },
            );
            let config: toml::Table = config.to_string().parse().unwrap();
            let command = &config["scripts"]["setup"]["s"]["command"];
            assert_eq!(command.get("relative-to"), None);
            let expected = vec!["sh", "-c", RUN_ONCE, "/s/setup-0.env", program, "a b"];
            assert_eq!(
                command.get("command-line").unwrap_or(command),
                &expected.into()
            );
        }
    }
}
