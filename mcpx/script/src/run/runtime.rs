//! The programs that can run a script or check its types, as `script.runtimes` names them.

use std::env;
use std::path::{PathBuf, absolute};

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{PlanError, RunError};

#[derive(Clone, Debug)]
pub struct Runtime {
    pub(super) name: String,
    pub(super) kind: Kind,
    command: String,
    pub(super) args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    #[serde(skip)]
    Builtin,
    Deno,
    Node,
    Bun,
}

/// A runtime of `script.runtimes`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Configured {
    kind: Option<Kind>,
    command: Option<String>,
    args: Vec<String>,
}

impl Runtime {
    /// The runtime `builtin`, `deno`, `node` or `bun`, or one that `runtimes` defines or locates.
    pub fn named(name: &str, runtimes: &Value) -> Result<Self, PlanError> {
        let own = match runtimes.get(name).filter(|_| name != "builtin") {
            Some(Value::String(command)) => &json!({ "command": command }),
            Some(own) => own,
            None => &json!({}),
        };
        let invalid = PlanError::in_setting(format!("script.runtimes.{name}"));
        let own = Configured::deserialize(own).map_err(invalid)?;
        let (kind, program) = match (own.kind, name) {
            (_, "builtin") => (Kind::Builtin, ""),
            (Some(Kind::Deno), _) | (None, "deno") => (Kind::Deno, "deno"),
            (Some(Kind::Node), _) | (None, "node") => (Kind::Node, "node"),
            (Some(Kind::Bun), _) | (None, "bun") => (Kind::Bun, "bun"),
            _ => return Err(PlanError::UnknownRuntime(name.to_owned())),
        };
        Ok(Self {
            name: name.to_owned(),
            kind,
            command: own.command.unwrap_or_else(|| program.to_owned()),
            args: own.args,
        })
    }

    /// The program's path. It is found here, since the child may get no `PATH`, or the caller's.
    pub(super) fn program(&self) -> Result<PathBuf, RunError> {
        let found = which::which_in(&self.command, env::var_os("PATH"), ".").ok();
        let found = found.and_then(|path| absolute(path).ok());
        found.ok_or_else(|| RunError::NoProgram(self.name.clone(), self.command.clone()))
    }
}

/// The programs that can check types.
#[derive(Clone, Debug)]
pub struct Checkers {
    pub(super) tsc: Runtime,
    pub(super) deno: Runtime,
}

impl Checkers {
    pub(super) fn among(runtimes: &Value) -> Result<Self, PlanError> {
        let tsc = runtimes.get("tsc").map_or(Some("tsc"), Value::as_str);
        let tsc = tsc.ok_or(PlanError::TscNotPath)?;
        Ok(Self {
            tsc: Runtime::named("node", &json!({ "node": tsc }))?,
            deno: Runtime::named("deno", runtimes)?,
        })
    }
}
