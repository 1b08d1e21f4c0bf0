//! The saved scripts and recipes that a caller can reach.

use std::path::PathBuf;

use mcpx_api::{Autonomy, ErrorCode, MAX_DIAGNOSED_BYTES, Plan, PlanStatus, Recipe};
use mcpx_config::scripts::{Scripts, read_file};
use mcpx_config::setting;
use mcpx_script::autonomy;
use mcpx_script::recipe::book::{self, RecipeError};
use mcpx_wire::{Rule, rule};

use crate::config::LiveConfig;
use crate::context::Context;
use crate::diagnose::outline_of;
use crate::failure::{Failure, Result};

/// Refuses a request that brings its own `paths.scripts`.
pub(crate) const OWN_DIRECTORIES: Rule = rule!("recipes.own-directories");

/// Works on the daemon's directories, and on those of the project that holds `here`. A request
/// that could name others could write anywhere.
pub(crate) async fn with_directories<T: Send + 'static>(
    config: &LiveConfig,
    context: &Context,
    here: Option<PathBuf>,
    work: impl FnOnce(&Scripts) -> Result<T, RecipeError> + Send + 'static,
) -> Result<T> {
    let settings = &context.caller.settings;
    let own = config.current().settings.show(setting::PATHS_SCRIPTS).0;
    if OWN_DIRECTORIES.refuses(settings.show(setting::PATHS_SCRIPTS).0 != own) {
        let cause = "the daemon keeps to its own paths.scripts";
        return Err(Failure::invalid(cause));
    }
    let (settings, sources) = (settings.clone(), config.sources.clone());
    let work = move || work(&Scripts::new(&settings, &sources, here.as_deref()));
    let done = tokio::task::spawn_blocking(work).await;
    Ok(done.expect("reading recipes does not panic")?)
}

/// Whether a recipe names only tools that the caller has. One that does not parse may name any.
pub(crate) async fn may_see(context: &Context, source: &str) -> bool {
    if context.has_all_tools() {
        return true;
    }
    let runnable = mcpx_script::recipe::Recipe::parse(source).is_ok();
    let outline = outline_of(source).await;
    runnable && outline.syntax_errors.is_empty() && context.may_use_all(&outline.tools())
}

/// As `may_see`, for a recipe that has been examined.
pub(crate) fn is_listed(context: &Context, recipe: &Recipe) -> bool {
    context.has_all_tools() || recipe.error.is_none() && context.may_use_all(&recipe.calls)
}

pub(crate) fn source_of(scripts: &Scripts, name: &str) -> Result<String, RecipeError> {
    Ok(read_file(&scripts.find(name)?, MAX_DIAGNOSED_BYTES)?)
}

pub(crate) fn begin_plan(context: &Context, asked: Autonomy) -> Result<Plan> {
    let grant = autonomy::grant(asked, context.caller.settings.get(setting::AUTONOMY_MAX));
    book::begin(grant).map_err(|cause| Failure::new(ErrorCode::Forbidden, cause))
}

/// Fails if a named recipe lacks a value.
pub(crate) fn require_values(plan: &Plan) -> Result<()> {
    if plan.status != PlanStatus::NeedsValues {
        return Ok(());
    }
    let params = plan.missing.iter();
    let missing = params.map(|param| format!("`{}` ({})", param.name, param.kind));
    let missing = missing.collect::<Vec<_>>().join(", ");
    Err(Failure::invalid(format!("`values` lacks {missing}")))
}
