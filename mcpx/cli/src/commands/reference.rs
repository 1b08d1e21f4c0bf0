//! Commands that describe mcpx itself.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::error::{Error, Result};
use crate::tree;

fn built_tree() -> Command {
    let mut root = tree::command();
    root.build();
    root
}

pub(super) fn help(path: &[String]) -> Result<String> {
    let mut root = built_tree();
    let command = path
        .iter()
        .try_fold(&mut root, |command, name| command.find_subcommand_mut(name));
    let command = command.ok_or_else(|| {
        Error::usage(format!(
            "unknown command `{}`; `mcpx help` lists them",
            path.join(" ")
        ))
    })?;
    Ok(command.render_help().to_string())
}

pub(super) fn completion(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut tree::command(), "mcpx", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page, with a section for each command.
pub(super) fn man() -> String {
    let root = built_tree();
    let mut page = Vec::new();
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
        if command.is_subcommand_required_set() {
            render_commands(command, page)?;
            continue;
        }
        // The page has listed the global flags once already.
        let man = Man::new(command.clone().mut_args(|arg| {
            let is_common = arg.is_global_set() || arg.get_id() == "help";
            arg.hide(is_common)
        }));
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        page.write_all(
            String::from_utf8_lossy(&sections)
                .replace("\n.SH ", "\n.SS ")
                .as_bytes(),
        )?;
        render_commands(command, page)?;
    }
    Ok(())
}
