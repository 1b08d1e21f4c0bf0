//! Checks a script's types before it runs, with tsc or else deno.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use url::Url;

use super::entries::SENT_ONLY;
use super::error::{Result, RunError};
use super::external::{link_packages, private_directory};
use super::host::Host;
use super::plan::{Plan, without_dots};
use super::process::Process;
use super::runtime::Checkers;
use crate::types::GLOBALS;

const CHECKED: &str = "mcpx-checked.ts";
const DECLARATIONS: &str = "globals.d.ts";
const MAX_REPORT_BYTES: u64 = 32 << 10;
/// "A 'return' statement can only be used within a function body", which is untrue of a script.
const RETURN_AT_TOP: &str = "error TS1108:";

/// A directory with copies of the script and its files, each at its own path under `mirror`.
struct Project<'a> {
    directory: &'a Path,
    mirror: PathBuf,
    /// The copies, with that of the script first.
    files: Vec<PathBuf>,
    /// The number of lines before the script's own first line.
    lead_lines: usize,
}

pub(super) async fn check(plan: &Plan, host: &impl Host, checkers: &Checkers) -> Result<()> {
    // A checker quotes the files that it reads, and only tsc can be kept from reading any.
    let is_confined = SENT_ONLY.refuses(plan.sent.is_some() && !plan.permissions.is_all());
    let (program, is_tsc) = match (checkers.tsc.program(), checkers.deno.program()) {
        (Ok(tsc), _) => (tsc, true),
        (_, Ok(deno)) if !is_confined => (deno, false),
        _ => {
            let needed = if is_confined { "tsc" } else { "tsc or deno" };
            return Err(RunError::NoChecker { needed });
        }
    };
    tracing::debug!(?program, is_confined, "checking the script's types");
    let declarations = if plan.permissions.calls_tools() {
        let declared = host.declarations().await;
        declared.map_err(RunError::cannot("declare the tools"))?
    } else {
        format!("{GLOBALS}declare const tools: any;\n")
    };

    let failed = RunError::cannot("write the files to check");
    let directory = private_directory().map_err(&failed)?;
    let project = Project::write(plan, directory.path(), &declarations).map_err(&failed)?;
    let mut command = Command::new(program);
    command.current_dir(directory.path()).env("NO_COLOR", "1");
    if !is_confined {
        link_packages(plan, directory.path()).map_err(&failed)?;
    }
    match is_tsc {
        true => project.for_tsc(&mut command, is_confined),
        false => project.for_deno(&mut command),
    }
    .map_err(&failed)?;

    let mut process = Process::external(command, directory.path())?;
    let child = &mut process.child;
    let (output, errors) = tokio::join!(read(child.stdout.take()), read(child.stderr.take()));
    let has_passed = child.wait().await.is_ok_and(|status| status.success());
    process.end().await;
    let printed = output + &errors;
    let lines = printed.lines().filter(|line| !line.contains(RETURN_AT_TOP));
    let label = plan.label();
    let report: Vec<_> = lines.map(|line| project.map_line(line, &label)).collect();
    if has_passed || report.is_empty() && !printed.is_empty() {
        return Ok(());
    }
    let report = report.join("\n").trim().to_owned();
    Err(RunError::TypeCheck { report })
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(MAX_REPORT_BYTES).read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_module(source: &str) -> bool {
    let starts = ["import ", "import{", "export "];
    let mut lines = source.lines().map(str::trim_start);
    lines.any(|line| starts.iter().any(|start| line.starts_with(start)))
}

impl<'a> Project<'a> {
    fn write(plan: &Plan, directory: &'a Path, declarations: &str) -> io::Result<Self> {
        let units = plan.units();
        // The script sees the names that these phases declare.
        let earlier = units.iter().filter(|unit| unit.role.shares_names());
        let mut lead: String = earlier.map(|unit| format!("{}\n;", unit.source)).collect();
        let script = &units[0];
        let (opening, closing) = match is_module(&script.source) {
            true => ("", ""),
            false => ("export async function $script() {", "\n}"),
        };
        lead += &format!("export {{}};{opening}\n");
        let has_hashbang = script.source.starts_with("#!");
        let comment = if has_hashbang { "//" } else { "" };
        let checked = format!("{lead}{comment}{}{closing}", script.source);

        let mut project = Self {
            directory,
            mirror: directory.join("root"),
            files: Vec::new(),
            lead_lines: lead.matches('\n').count(),
        };
        let sent = plan.sent.iter().flatten();
        let sent = sent.map(|(path, source)| (PathBuf::from(path), source));
        let own = (script.directory.join(CHECKED), &checked);
        for (path, source) in [own].into_iter().chain(sent) {
            let relative: PathBuf = without_dots(&path).iter().skip(1).collect();
            let copy = project.mirror.join(relative);
            fs::create_dir_all(copy.parent().unwrap_or(directory))?;
            fs::write(&copy, source)?;
            project.files.push(copy);
        }
        // No file that was sent may have taken the script's place.
        fs::write(&project.files[0], &checked)?;
        let declarations = format!("{declarations}declare module \"node:*\";\n");
        fs::write(directory.join(DECLARATIONS), declarations)?;
        Ok(project)
    }

    /// The compiler's options. A tool with no output schema gives `any`, so that is allowed.
    fn options() -> Value {
        json!({
            "strict": true,
            "noImplicitAny": false,
            "useUnknownInCatchVariables": false,
            "skipLibCheck": true,
            "lib": ["esnext", "dom", "dom.iterable"],
        })
    }

    fn for_tsc(&self, command: &mut Command, is_confined: bool) -> io::Result<()> {
        let mut options = Self::options();
        options["types"] = json!([]);
        options["noResolve"] = is_confined.into();
        if !is_confined {
            options["rootDirs"] = json!([self.mirror.to_string_lossy(), "/"]);
        }
        let files = self.files.iter().map(|file| file.to_string_lossy());
        let files: Vec<_> = files.chain([DECLARATIONS.into()]).collect();
        command
            .args(["--project", ".", "--pretty", "false"])
            .args(["--noEmit", "--allowJs"])
            .args(["--allowImportingTsExtensions", "--target", "esnext"])
            .args(["--module", "esnext", "--moduleResolution", "bundler"]);
        let config = json!({ "compilerOptions": options, "files": files });
        fs::write(self.directory.join("tsconfig.json"), config.to_string())
    }

    fn for_deno(&self, command: &mut Command) -> io::Result<()> {
        let url = |path: &Path| Url::from_file_path(path).map_or(String::new(), String::from);
        let copies = self.files.iter().map(|file| (url(file), url(file).into()));
        let mut imports: Map<_, _> = copies.collect();
        imports.insert(url(&self.mirror) + "/", "file:///".into());
        let mut options = Self::options();
        options["types"] = json!([format!("./{DECLARATIONS}")]);
        command
            .args(["check", "--quiet", "--no-remote", "--no-lock"])
            .arg("--unstable-sloppy-imports")
            .arg(&self.files[0])
            .env("DENO_DIR", self.directory.join("cache"))
            .env("DENO_NO_UPDATE_CHECK", "1");
        let config = json!({ "compilerOptions": options, "imports": imports });
        fs::write(self.directory.join("deno.json"), config.to_string())
    }

    /// A line of the report, with the user's own names and lines. tsc writes `PATH(1,2): …`, and
    /// deno `at file://PATH:1:2`.
    fn map_line(&self, line: &str, label: &str) -> String {
        let in_script = || {
            let (before, after) = line.split_once(CHECKED)?;
            let (row, after) = after.get(1..)?.split_once([',', ':'])?;
            let (column, rest) = after.split_once(')').unwrap_or((after, ""));
            let lead = before.split_once("file://").map_or("", |(lead, _)| lead);
            let row: usize = row.parse().ok()?;
            Some(match row.saturating_sub(self.lead_lines) {
                0 => format!("{lead}prefix:{row}:{column}{rest}"),
                row => format!("{lead}{label}:{row}:{column}{rest}"),
            })
        };
        let line = line.replace(&*self.mirror.to_string_lossy(), "");
        let absolute = line.strip_prefix("root/").map(|rest| format!("/{rest}"));
        in_script().or(absolute).unwrap_or(line)
    }
}
