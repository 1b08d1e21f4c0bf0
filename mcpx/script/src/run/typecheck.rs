//! Checks a script's types before it runs, with tsc or else deno.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use url::Url;

use super::ending::{FAILED, Stop, USAGE};
use super::process::Process;
use super::sent::{SENT_ONLY, without_dots};
use super::{Host, Plan, Run, Runtime, runtime};
use crate::GLOBALS;
use crate::protocol::Role;

const CHECKED: &str = "mcpx-checked.ts";
const DECLARATIONS: &str = "globals.d.ts";
const MAX_REPORT_BYTES: u64 = 32 << 10;
/// "A 'return' statement can only be used within a function body", which is untrue of a script.
const RETURN_AT_TOP: &str = "error TS1108:";

#[derive(Clone, Debug)]
pub struct Checkers {
    tsc: Runtime,
    deno: Runtime,
}

impl Checkers {
    pub(super) fn among(runtimes: &Value) -> Result<Self, String> {
        let tsc = runtimes.get("tsc").map_or(Some("tsc"), Value::as_str);
        let tsc = tsc.ok_or("script.runtimes.tsc must be a path")?;
        Ok(Self {
            tsc: Runtime::named("node", &json!({ "node": tsc }))?,
            deno: Runtime::named("deno", runtimes)?,
        })
    }
}

/// A directory with copies of the script and its files, each at its own path under `mirror`.
struct Project<'a> {
    directory: &'a Path,
    mirror: PathBuf,
    /// The script first.
    files: Vec<PathBuf>,
    /// Before the script's own first line.
    lead_lines: usize,
}

impl<H: Host> Run<'_, H> {
    pub(super) async fn check_types(&self, checkers: &Checkers) -> Result<(), Stop> {
        let plan = self.plan;
        // A checker quotes the files that it reads, and only tsc can be kept from reading any.
        let is_fenced = SENT_ONLY.refuses(plan.sent.is_some() && !plan.permissions.is_all());
        let (program, is_tsc) = match (checkers.tsc.program(), checkers.deno.program()) {
            (Ok(tsc), _) => (tsc, true),
            (_, Ok(deno)) if !is_fenced => (deno, false),
            _ => {
                let needed = if is_fenced { "tsc" } else { "tsc or deno" };
                let cause = format!(
                    "the script did not run, since its types cannot be checked (script.typecheck); \
                     put {needed} on PATH, or give its path in script.runtimes"
                );
                return Err(Stop::new(USAGE, cause));
            }
        };
        let declarations = if plan.permissions.calls_tools() {
            let declared = self.host.declarations().await;
            declared.map_err(Stop::cannot("declare the tools"))?
        } else {
            format!("{GLOBALS}declare const tools: any;\n")
        };

        let failed = Stop::cannot("write the files to check");
        let directory = runtime::private_directory().map_err(&failed)?;
        let project = Project::write(plan, directory.path(), &declarations).map_err(&failed)?;
        let mut command = Command::new(program);
        command.current_dir(directory.path()).env("NO_COLOR", "1");
        if !is_fenced {
            runtime::offer_packages(plan, directory.path()).map_err(&failed)?;
        }
        match is_tsc {
            true => project.for_tsc(&mut command, is_fenced),
            false => project.for_deno(&mut command),
        }
        .map_err(&failed)?;

        let mut process = Process::other(command, directory.path())?;
        let child = &mut process.child;
        let (output, errors) = tokio::join!(read(child.stdout.take()), read(child.stderr.take()));
        let has_passed = child.wait().await.is_ok_and(|status| status.success());
        process.end().await;
        let said = output + &errors;
        let lines = said.lines().filter(|line| !line.contains(RETURN_AT_TOP));
        let report = Vec::from_iter(lines.map(|line| project.placed(line, &plan.label())));
        if has_passed || report.is_empty() && !said.is_empty() {
            return Ok(());
        }
        let report = report.join("\n");
        let cause = format!(
            "the script did not run, since the type check failed\n{}",
            report.trim()
        );
        Err(Stop::new(FAILED, cause))
    }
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
    (source.lines()).any(|line| starts.iter().any(|it| line.trim_start().starts_with(it)))
}

impl<'a> Project<'a> {
    fn write(plan: &Plan, directory: &'a Path, declarations: &str) -> io::Result<Self> {
        let units = plan.units();
        // The script sees the names that these phases declare.
        let earlier = units
            .iter()
            .filter(|it| matches!(it.role, Role::Before | Role::Prefix));
        let mut lead = String::from_iter(earlier.map(|unit| format!("{}\n;", unit.source)));
        let script = &units[0];
        let (opening, closing) = match is_module(&script.source) {
            true => ("", ""),
            false => ("export async function $script() {", "\n}"),
        };
        lead += &format!("export {{}};{opening}\n");
        let hashbang = if script.source.starts_with("#!") {
            "//"
        } else {
            ""
        };
        let checked = format!("{lead}{hashbang}{}{closing}", script.source);

        let mut project = Self {
            directory,
            mirror: directory.join("root"),
            files: Vec::new(),
            lead_lines: lead.matches('\n').count(),
        };
        let sent = plan.sent.iter().flatten();
        let sent = sent.map(|(path, source)| (PathBuf::from(path), source));
        for (path, source) in [(script.directory.join(CHECKED), &checked)]
            .into_iter()
            .chain(sent)
        {
            let copy =
                (project.mirror).join(PathBuf::from_iter(without_dots(&path).iter().skip(1)));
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

    /// A tool with no output schema gives `any`, so that must be no error.
    fn options() -> Value {
        json!({
            "strict": true,
            "noImplicitAny": false,
            "useUnknownInCatchVariables": false,
            "skipLibCheck": true,
            "lib": ["esnext", "dom", "dom.iterable"],
        })
    }

    fn for_tsc(&self, command: &mut Command, is_fenced: bool) -> io::Result<()> {
        let mut options = Self::options();
        options["types"] = json!([]);
        options["noResolve"] = is_fenced.into();
        if !is_fenced {
            options["rootDirs"] = json!([self.mirror.to_string_lossy(), "/"]);
        }
        let files = self.files.iter().map(|file| file.to_string_lossy());
        let files = Vec::from_iter(files.chain([DECLARATIONS.into()]));
        command
            .args([
                "--project",
                ".",
                "--pretty",
                "false",
                "--noEmit",
                "--allowJs",
            ])
            .args(["--allowImportingTsExtensions", "--target", "esnext"])
            .args(["--module", "esnext", "--moduleResolution", "bundler"]);
        let config = json!({ "compilerOptions": options, "files": files });
        fs::write(self.directory.join("tsconfig.json"), config.to_string())
    }

    fn for_deno(&self, command: &mut Command) -> io::Result<()> {
        let url = |path: &Path| {
            Url::from_file_path(path)
                .map(String::from)
                .unwrap_or_default()
        };
        let mut imports = Map::from_iter(self.files.iter().map(|it| (url(it), url(it).into())));
        imports.insert(url(&self.mirror) + "/", "file:///".into());
        let mut options = Self::options();
        options["types"] = json!([format!("./{DECLARATIONS}")]);
        command
            .args([
                "check",
                "--quiet",
                "--no-remote",
                "--no-lock",
                "--unstable-sloppy-imports",
            ])
            .arg(&self.files[0])
            .env("DENO_DIR", self.directory.join("cache"))
            .env("DENO_NO_UPDATE_CHECK", "1");
        let config = json!({ "compilerOptions": options, "imports": imports });
        fs::write(self.directory.join("deno.json"), config.to_string())
    }

    /// A line of the report, with the user's own names and lines. tsc writes `PATH(1,2): …`, and
    /// deno `at file://PATH:1:2`.
    fn placed(&self, line: &str, label: &str) -> String {
        let in_script = || {
            let (before, after) = line.split_once(CHECKED)?;
            let (row, after) = after.get(1..)?.split_once([',', ':'])?;
            let (column, rest) = after.split_once(')').unwrap_or((after, ""));
            let lead = before.split_once("file://").map_or("", |(lead, _)| lead);
            let row: usize = row.parse().ok()?;
            Some(
                match row.checked_sub(self.lead_lines).filter(|row| *row > 0) {
                    Some(row) => format!("{lead}{label}:{row}:{column}{rest}"),
                    None => format!("{lead}prefix:{row}:{column}{rest}"),
                },
            )
        };
        in_script().unwrap_or_else(|| {
            let line = line.replace(&*self.mirror.to_string_lossy(), "");
            line.strip_prefix("root/")
                .map_or(line.clone(), |rest| format!("/{rest}"))
        })
    }
}
