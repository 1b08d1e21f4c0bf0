//! The contributor's loop in this repository: one new flag of `mcpx`, and one new test of it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{ledger, output, timed, within};

/// A file, some text of it, and what replaces that.
const EDITS: [(&str, &str, &str); 3] = [
    (
        "mcpx/cli/src/tree/mod.rs",
        "    Stop {\n",
        "    Stop {\n        /// Say goodbye\n        #[arg(long)]\n        politely: bool,\n",
    ),
    (
        "mcpx/cli/src/commands/mod.rs",
        "Command::Stop { all } =>",
        "Command::Stop { politely: true, .. } => output::print(\"goodbye\".into()),\nCommand::Stop { all, .. } =>",
    ),
    (
        "tests/e2e/discover.rs",
        "#[test]\n",
        "#[test]\nfn stop_politely_says_goodbye() {\n    let world = World::with_server(Fake::tools([\"a\"]));\n    \
         assert_eq!(world.mcpx([\"stop\", \"--politely\"]).stdout(), \"goodbye\\n\");\n}\n\n#[test]\n",
    ),
];

/// It edits `root` if that is a copy for this purpose, and else a clone of it.
pub fn measure(root: &Path, is_copy: bool) {
    let clone = tempfile::tempdir().expect("a temporary directory");
    if !is_copy {
        output(
            Command::new("git").arg("clone").arg(root).arg(clone.path()),
            &[0],
        );
    }
    let root = if is_copy { root } else { clone.path() };
    // `list` builds, so that no time holds a build.
    let seconds = |args: &[&str], codes: &[i32]| {
        output(within(root, ledger()).arg("list"), &[0]);
        timed(within(root, ledger()).args(args), codes)
    };
    let (whole, _) = seconds(&["run"], &[0, 1]);
    for (file, from, to) in EDITS {
        let text = fs::read_to_string(root.join(file)).expect("the file is in the repository");
        assert!(text.contains(from), "{file} no longer holds {from:?}");
        fs::write(root.join(file), text.replacen(from, to, 1)).expect("the file is written");
    }
    let (changed, run) = seconds(&["run", "--changed"], &[0]);
    let report = String::from_utf8_lossy(&run.stdout);
    assert!(
        report.contains("proven    flag:stop --politely"),
        "{report}"
    );
    let checked = report
        .lines()
        .find(|line| line.starts_with("Checked"))
        .unwrap_or_default();
    println!(
        "changed: {changed:.1} s against {whole:.0} s, 1/{:.0}. {checked}",
        whole / changed
    );
}
