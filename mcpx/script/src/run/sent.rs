//! The files that travel with a script to the daemon, which opens none for a caller that may not read.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use mcpx_wire::{Rule, to_json};

use super::process::Process;
use super::requests::Answer;
use super::{Host, Plan, Run, files};
use crate::protocol::Target;

/// Refuses a script in the daemon an import that was not sent, unless it may read that file.
pub(super) const SENT_ONLY: Rule = Rule("exec.sent-files-only");

/// The code that a script and its phases import, by its real paths. Nothing of it is run.
pub async fn imported_files(plan: &Plan, host: &impl Host) -> BTreeMap<String, String> {
    let may_import = |source: &str| source.contains("import") || source.contains("export");
    let run = Run::new(plan, host);
    let target = match plan.runtime.target(&plan.permissions) {
        Target::Builtin => Target::Confined,
        other => other,
    };
    // The run itself reports whatever goes wrong here.
    if plan.units().iter().any(|unit| may_import(&unit.source))
        && let (Ok(start), Ok(engine)) = (plan.start(target), Process::engine())
    {
        tokio::select! {
            _ = run.converse(engine, &start) => {}
            _ = run.out_of_time() => {}
        }
    }
    run.imported.into_inner().unwrap()
}

impl<H: Host> Run<'_, H> {
    /// The file's real path, and its source.
    pub(super) async fn import(&self, path: &str) -> Answer {
        let whole = without_dots(&self.plan.directory.join(path));
        let sent = self.plan.sent.as_ref();
        if let Some(found) =
            files::spellings(&whole).find_map(|it| sent?.get_key_value(it.to_str()?))
        {
            return Ok(to_json(&found));
        }
        let answer = files::import(self.plan, path).await?;
        if let Ok((file, source)) = serde_json::from_str::<(String, String)>(answer.get())
            && !file.ends_with(".json")
        {
            self.imported.lock().unwrap().insert(file, source);
        }
        Ok(answer)
    }
}

/// An absolute path with no `.` or `..`, whatever is on the disk.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::from("/");
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => _ = plain.pop(),
            _ => {}
        }
    }
    plain
}
