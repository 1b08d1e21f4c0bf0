//! The gateway's own tools for what is stored: artifacts, and saved scripts.

use std::path::Path;

use mcpx_api::{Autonomy, ErrorCode, ExecOptions, ExecRequest, OwnRecipe, PlanStatus, Recipe};
use mcpx_config::scripts::Scripts;
use mcpx_script::recipe::book::{self, RecipeError};
use mcpx_script::value::{blocks_of_resource, only_text, part_of};
use mcpx_wire::Object;
use serde::Deserialize;

use super::arguments::arguments;
use crate::failure::{Failure, Result};
use crate::gateway::Gateway;
use crate::scripts::{Images, inline_limit, run_result, saved, text_result};
use crate::search::hint;

/// The size of a part if the model names none: about 5,000 tokens.
const PART_BYTES: usize = 16 << 10;
const MAX_DESCRIPTION_CHARS: usize = 300;

pub(super) async fn artifact(gateway: &Gateway, params: Object) -> Result<Object> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ArtifactArguments {
        /// The artifact's URI, or its id.
        uri: String,
        /// The byte to start at.
        offset: Option<usize>,
        /// The most bytes to give, up to the setting `exec.inlineLimit`.
        length: Option<usize>,
    }
    let asked: ArtifactArguments = arguments(&params)?;
    let blocks = blocks_of_resource(&gateway.artifacts().read(&asked.uri).await?);
    let Some(text) = only_text(&blocks) else {
        if !Images::default().add(&blocks[0]) {
            let cause = "it is neither text nor an image that can be shown; \
                         in mcpx_exec, `await readResource(uri)` gives it in base64";
            return Err(Failure::invalid(cause));
        }
        return Ok(Object::new().with("content", &blocks));
    };
    let (offset, size) = (asked.offset.unwrap_or(0), text.len());
    if offset > size {
        let cause = format!("the offset {offset} is past its end, at {size} bytes");
        return Err(Failure::invalid(cause));
    }
    let length = asked.length.unwrap_or(PART_BYTES);
    let part = part_of(&text, offset, length.clamp(1, inline_limit(gateway)));
    let (start, end) = (part.start, part.end);
    let next = match end < size {
        true => format!("The next offset is {end}."),
        false => "That is the end.".to_owned(),
    };
    let position = format!("[Bytes {start} to {end} of {size}. {next}]");
    Ok(text_result([&text[part], position.as_str()]))
}

pub(super) async fn run(gateway: &Gateway, params: Object) -> Result<Object> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct RunArguments {
        /// The saved script to run. Without it, they are listed.
        name: Option<String>,
        /// The values of a recipe's parameters, by name.
        values: Option<Object>,
        /// The script's arguments.
        args: Option<Vec<String>>,
    }
    let RunArguments { name, values, args } = arguments(&params)?;
    let plan = saved::begin_plan(gateway, Autonomy::Run)?;
    let Some(name) = name else {
        let lines: Vec<_> = list(gateway).await?.iter().map(signature).collect();
        let text = match lines.is_empty() {
            true => "There are no saved scripts. A project's count once its user trusts them.",
            false => &lines.join("\n"),
        };
        return Ok(text_result([text]));
    };

    let (file, source) = find(gateway, &name).await?;
    let recipe = OwnRecipe { name, source };
    let plan = mcpx_wire::blocking::run(|| book::fill(plan, &recipe, &values.unwrap_or_default()))?;
    saved::require_values(&plan)?;
    let (PlanStatus::Approved, Some(source)) = (plan.status, plan.script) else {
        let (name, lowered) = (recipe.name, plan.lowered.unwrap_or_default());
        let cause = format!("`{name}` did not run, since {lowered}");
        return Err(Failure::new(ErrorCode::Forbidden, cause));
    };
    let options = ExecOptions {
        file: Some(file),
        args: args.unwrap_or_default(),
        inline: true,
        ..ExecOptions::default()
    };
    let whole = gateway.exec(ExecRequest { source, options }).await?;
    Ok(run_result(gateway.artifacts(), whole).await)
}

/// Works on the trusted directories alone, since it is not the user who picks the script.
async fn with_trusted<T: Send + 'static>(
    gateway: &Gateway,
    work: impl FnOnce(&Scripts) -> Result<T, RecipeError> + Send + 'static,
) -> Result<T> {
    let here = gateway.caller.directory().map(Path::to_owned);
    let here = here.filter(|_| gateway.bearer.is_none());
    let work = |scripts: &Scripts| work(&scripts.trusted());
    saved::with_directories(&gateway.daemon.config, gateway, here, work).await
}

async fn list(gateway: &Gateway) -> Result<Vec<Recipe>> {
    let mut recipes = with_trusted(gateway, |scripts| Ok(book::list(scripts, None))).await?;
    recipes.retain(|recipe| saved::is_listed(gateway, recipe));
    Ok(recipes)
}

/// The path and the source of a script that the caller may see.
async fn find(gateway: &Gateway, name: &str) -> Result<(String, String)> {
    let wanted = name.to_owned();
    let read = move |scripts: &Scripts| {
        let path = scripts.find(&wanted)?.to_string_lossy().into_owned();
        Ok((path, saved::source_of(scripts, &wanted)?))
    };
    match with_trusted(gateway, read).await {
        Ok((path, source)) if saved::may_see(gateway, &source).await => return Ok((path, source)),
        Err(failure) if failure.code != ErrorCode::NotFound && gateway.has_all_tools() => {
            return Err(failure);
        }
        _ => {}
    }
    let recipes = list(gateway).await?;
    let known = hint(name, recipes.iter().map(|recipe| &*recipe.name));
    let cause = format!("no trusted script is saved as `{name}`; {known}");
    Err(Failure::not_found(cause))
}

/// A line such as `find(topic: string /* What to look for */, count: number = 10) // Finds notes.`
fn signature(recipe: &Recipe) -> String {
    let params = recipe.params.iter().map(|param| {
        let mut text = format!("{}: {}", param.name, param.kind);
        text.extend(param.default.iter().map(|value| format!(" = {value}")));
        if !param.description.is_empty() {
            text += &format!(" /* {} */", param.description);
        }
        text
    });
    let call = format!("{}({})", recipe.name, params.collect::<Vec<_>>().join(", "));
    match (&recipe.error, &*recipe.description) {
        (Some(error), _) => format!("{call} // It cannot run: {error}"),
        (None, "") => call,
        (None, about) => format!("{call} // {about:.MAX_DESCRIPTION_CHARS$}"),
    }
}
