//! The ops for recipes, and `/v1/intent`.

mod draft;

use mcpx_api::{
    Autonomy, Candidate, ExecOptions, ExecRequest, Intent, NewRecipe, Nothing, OwnRecipe, Plan,
    PlanStatus, Recipe, RecipeQuery, RecipeRun, Recipes,
};
use mcpx_config::scripts::Scripts;
use mcpx_config::setting;
use mcpx_script::recipe::book::{self, RecipeError};
use mcpx_script::recipe::matching::{self, MAX_CANDIDATES};
use mcpx_wire::{Object, to_json};

use self::draft::{Model, draft, relevant};
use super::Answer;
use super::path::Id;
use crate::diagnose::check_size;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::scripts::saved::{self, begin_plan, may_see, source_of};

async fn with_scripts<T: Send + 'static>(
    gateway: &Gateway,
    work: impl FnOnce(&Scripts) -> Result<T, RecipeError> + Send + 'static,
) -> Answer<T> {
    saved::with_directories(&gateway.daemon.config, gateway, None, work).await
}

async fn check_recipe(gateway: &Gateway, name: &str) -> Answer<()> {
    if gateway.has_all_tools() {
        return Ok(());
    }
    let wanted = name.to_owned();
    let read = move |scripts: &Scripts| source_of(scripts, &wanted);
    let cause = || format!("there is no recipe `{name}` that keeps to this token's tools");
    match with_scripts(gateway, read).await {
        Ok(source) if may_see(gateway, &source).await => Ok(()),
        _ => Err(Failure::not_found(cause())),
    }
}

async fn carry_out(gateway: &Gateway, plan: Plan, options: ExecOptions) -> Answer<Plan> {
    let (PlanStatus::Approved, Some(source)) = (plan.status, plan.script.clone()) else {
        return Ok(plan);
    };
    if options.stream || options.task || options.approve || options.stop_at_question {
        return Err(Failure::invalid(
            "for `stream`, `task`, `approve` or `stopAtQuestion`, ask for autonomy `propose` and send the script to /v1/exec",
        ));
    }
    Ok(Plan {
        status: PlanStatus::Ran,
        run: Some(gateway.exec(ExecRequest { source, options }).await?),
        ..plan
    })
}

async fn choose(
    gateway: &Gateway,
    mut plan: Plan,
    intent: &Intent,
    recipes: &[OwnRecipe],
) -> Answer<Plan> {
    let ranked = matching::rank(&intent.prompt, recipes);
    let candidates = ranked.iter().take(MAX_CANDIDATES);
    plan.candidates = candidates
        .map(|found| book::candidate(&found.recipe.name, &found.description))
        .collect();
    if let Some(recipe) = matching::pick(&ranked) {
        return Ok(book::fill(plan, recipe, &intent.values)?);
    }
    if plan.autonomy == Autonomy::Advise {
        let tools = relevant(gateway, &intent.prompt).await?;
        plan.candidates.extend(tools.iter().map(tool_candidate));
        if plan.candidates.is_empty() {
            return Err(Failure::not_found("no recipe and no tool matches"));
        }
        return Ok(plan);
    }
    let model = Model::of(gateway)?.ok_or_else(|| {
        let names = plan.candidates.iter().map(|candidate| &*candidate.name);
        let mut near = names.collect::<Vec<_>>().join(", ");
        if !near.is_empty() {
            near = format!(" well enough (near: {near})");
        }
        Failure::not_found(format!(
            "no recipe matches{near}, and prompt.modelUrl names no model to draft a script"
        ))
    })?;
    let request = match intent.values.is_empty() {
        true => intent.prompt.clone(),
        false => format!("{}\nValues: {}", intent.prompt, to_json(&intent.values)),
    };
    let (script, diagnosis) = draft(gateway, &model, &request).await?;
    (plan.model, plan.diagnostics) = (Some(model.name), diagnosis.diagnostics);
    Ok(book::with_script(plan, script))
}

fn tool_candidate(tool: &Object) -> Candidate {
    let text = |key| tool.text(key).unwrap_or_default();
    Candidate {
        kind: "tool".to_owned(),
        name: format!("{}.{}", text("namespace"), text("name")),
        description: text("description"),
    }
}

pub(super) async fn recipes(gateway: Gateway, query: RecipeQuery) -> Answer<Recipes> {
    let list = move |scripts: &Scripts| Ok(book::list(scripts, query.q.as_deref()));
    let mut recipes = with_scripts(&gateway, list).await?;
    recipes.retain(|recipe| saved::is_listed(&gateway, recipe));
    Ok(Recipes { recipes })
}

pub(super) async fn recipe(gateway: Gateway, Id(name): Id, _: Nothing) -> Answer<Recipe> {
    check_recipe(&gateway, &name).await?;
    let describe = move |scripts: &Scripts| Ok(book::describe(&name, &scripts.find(&name)?));
    with_scripts(&gateway, describe).await
}

pub(super) async fn save_recipe(gateway: Gateway, Id(name): Id, new: NewRecipe) -> Answer<Recipe> {
    check_size(&new.source)?;
    let save = move |scripts: &Scripts| book::save(scripts, &name, &new.source, true);
    with_scripts(&gateway, save).await
}

pub(super) async fn run_recipe(gateway: Gateway, Id(name): Id, run: RecipeRun) -> Answer<Plan> {
    let plan = begin_plan(&gateway, run.autonomy.unwrap_or(Autonomy::Run))?;
    check_recipe(&gateway, &name).await?;
    let fill = move |scripts: &Scripts| {
        let source = source_of(scripts, &name)?;
        book::fill(plan, &OwnRecipe { name, source }, &run.values)
    };
    let plan = with_scripts(&gateway, fill).await?;
    saved::require_values(&plan)?;
    carry_out(&gateway, plan, run.options).await
}

pub(super) async fn intent(gateway: Gateway, mut intent: Intent) -> Answer<Plan> {
    check_size(&intent.prompt)?;
    if !intent.prompt.contains(char::is_alphanumeric) {
        return Err(Failure::invalid("the prompt has no word in it"));
    }
    let usual = || gateway.caller.settings.get(setting::PROMPT_AUTONOMY);
    let asked = intent.autonomy.unwrap_or_else(usual);
    let plan = begin_plan(&gateway, asked)?;
    let eligible = move |scripts: &Scripts| match asked {
        Autonomy::Run => Ok(book::all(&scripts.trusted())),
        _ => Ok(book::all(scripts)),
    };
    let recipes = match intent.recipes.take() {
        Some(own) => own,
        None => {
            let mut seen = Vec::new();
            for recipe in with_scripts(&gateway, eligible).await? {
                if may_see(&gateway, &recipe.source).await {
                    seen.push(recipe);
                }
            }
            seen
        }
    };
    // A model is shown no tool that the run would refuse, and a draft that calls one has an error.
    let mut offered = gateway.clone();
    offered.context = gateway.offering(intent.options.ns.as_deref());
    let plan = choose(&offered, plan, &intent, &recipes).await?;
    match intent.caller_runs {
        true => Ok(plan),
        false => carry_out(&gateway, plan, intent.options).await,
    }
}
