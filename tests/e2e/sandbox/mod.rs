//! One script in its child process: the language, the globals, the limits and the permissions.

mod files;
mod language;
mod limits;
mod members;
mod network;
mod permissions;
pub(crate) mod site;
mod tools;
mod web;

use mcpx_harness::{Run, Value, World, contains};

pub(crate) fn exec(world: &World, source: &str) -> Run {
    world.mcpx(["exec", source])
}

pub(crate) fn under(permissions: &str, world: &World, source: &str) -> Run {
    exec(world, source).args(["--permissions", permissions])
}

/// A script that gives, for each expression, its value or the name of what it throws.
pub(crate) fn trying(expressions: &[&str]) -> String {
    let each = expressions
        .iter()
        .map(|it| format!("async () => ({it}),\n"));
    format!(
        "const outcomes = [];
         for (const attempt of [{}]) outcomes.push(await attempt().catch((error) => error.name));
         outcomes",
        String::from_iter(each)
    )
}

pub(crate) fn denied(count: usize) -> Value {
    vec!["PermissionDenied"; count].into()
}

#[track_caller]
pub(crate) fn fails(run: Run, code: i32, text: &str) {
    run.assert().code(code).stderr(contains(text));
}
