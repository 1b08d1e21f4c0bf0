//! The ops for recipes, and `/v1/intent`.

mod draft;

use axum::http::StatusCode;
use mcpx_api::{
    Autonomy, Candidate, ExecOptions, ExecRequest, Intent, MAX_DIAGNOSED_BYTES, NewRecipe, Nothing,
    OwnRecipe, Plan, PlanStatus, Recipe, RecipeQuery, RecipeRun, Recipes,
};
use mcpx_config::scripts::{self, Scripts};
use mcpx_config::setting;
use mcpx_script::autonomy::{self, Grant};
use mcpx_script::recipe::book::{self, RecipeError};
use mcpx_script::recipe::matching::{self, MAX_CANDIDATES};
use mcpx_wire::{Object, Rule, to_json};

use self::draft::Model;
use crate::context::Context;
use crate::diagnose::{check_size, outline_of};
use crate::failure::Failure;

type Answer<T> = Result<T, Failure>;

/// Refuses a request that brings its own `paths.scripts`.
const OWN_DIRECTORIES: Rule = Rule("recipes.own-directories");
pub(crate) const RULES: [Rule; 6] = [
    OWN_DIRECTORIES,
    draft::ANSWER_LIMIT,
    draft::OWN_KEY,
    autonomy::CEILING,
    scripts::NAME_STAYS_INSIDE,
    mcpx_script::recipe::VALUES_FIT,
];

impl Context {
    fn grant(&self, asked: Autonomy) -> Grant {
        let ceiling = self.caller.settings.get(setting::AUTONOMY_MAX);
        autonomy::grant(asked, ceiling)
    }

    fn plan(&self, asked: Autonomy) -> Answer<Plan> {
        book::begin(self.grant(asked)).map_err(|cause| Failure::new(StatusCode::FORBIDDEN, cause))
    }

    /// Works on the daemon's directories. A request that could name others could write anywhere.
    async fn with_scripts<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Scripts) -> Result<T, RecipeError> + Send + 'static,
    ) -> Answer<T> {
        let (config, settings) = (&self.daemon.config, &self.caller.settings);
        let own = config.current().settings.show(setting::PATHS_SCRIPTS).0;
        if OWN_DIRECTORIES.refuses(settings.show(setting::PATHS_SCRIPTS).0 != own) {
            return Err(Failure::invalid(
                "the daemon keeps to its own paths.scripts",
            ));
        }
        let (settings, sources) = (settings.clone(), config.sources.clone());
        let done =
            tokio::task::spawn_blocking(move || work(&Scripts::new(&settings, &sources, None)))
                .await;
        Ok(done.expect("reading recipes does not panic")?)
    }

    /// Whether a recipe names only tools that the caller has. One that does not parse may name any.
    async fn may_see(&self, source: &str) -> bool {
        if self.has_all_tools() {
            return true;
        }
        let runnable = mcpx_script::recipe::Recipe::parse(source).is_ok();
        let outline = outline_of(source).await;
        runnable && outline.syntax_errors.is_empty() && self.may_use_all(&outline.tools())
    }

    async fn check_recipe(&self, name: &str) -> Answer<()> {
        if self.has_all_tools() {
            return Ok(());
        }
        let wanted = name.to_owned();
        let read =
            move |it: &Scripts| Ok(scripts::read_file(&it.find(&wanted)?, MAX_DIAGNOSED_BYTES)?);
        match self.with_scripts(read).await {
            Ok(source) if self.may_see(&source).await => Ok(()),
            _ => Err(Failure::not_found(format!(
                "there is no recipe `{name}` that keeps to this token's tools"
            ))),
        }
    }

    async fn carry_out(&self, plan: Plan, options: ExecOptions) -> Answer<Plan> {
        let Some(source) = plan
            .script
            .clone()
            .filter(|_| plan.status == PlanStatus::Approved)
        else {
            return Ok(plan);
        };
        if options.stream || options.task || options.approve || options.stop_at_question {
            return Err(Failure::invalid(
                "for `stream`, `task`, `approve` or `stopAtQuestion`, ask for autonomy `propose` and send the script to /v1/exec",
            ));
        }
        Ok(Plan {
            status: PlanStatus::Ran,
            run: Some(self.exec(ExecRequest { source, options }).await?),
            ..plan
        })
    }

    async fn choose(&self, mut plan: Plan, intent: &Intent, recipes: &[OwnRecipe]) -> Answer<Plan> {
        let ranked = matching::rank(&intent.prompt, recipes);
        let candidates = ranked.iter().take(MAX_CANDIDATES);
        plan.candidates = candidates
            .map(|it| book::candidate(&it.recipe.name, &it.description))
            .collect();
        if let Some(recipe) = matching::pick(&ranked) {
            return Ok(book::fill(plan, recipe, &intent.values)?);
        }
        if plan.autonomy == Autonomy::Advise {
            let tools = self.relevant(&intent.prompt).await?;
            plan.candidates.extend(tools.iter().map(tool_candidate));
            let nothing = || Failure::not_found("no recipe and no tool matches");
            return Some(plan)
                .filter(|it| !it.candidates.is_empty())
                .ok_or_else(nothing);
        }
        let model = Model::of(self)?.ok_or_else(|| {
            let near = Vec::from_iter(plan.candidates.iter().map(|it| &*it.name)).join(", ");
            let near = if near.is_empty() {
                near
            } else {
                format!(" well enough (near: {near})")
            };
            Failure::not_found(format!(
                "no recipe matches{near}, and prompt.modelUrl names no model to draft a script"
            ))
        })?;
        let request = match intent.values.is_empty() {
            true => intent.prompt.clone(),
            false => format!("{}\nValues: {}", intent.prompt, to_json(&intent.values)),
        };
        let (script, diagnosis) = self.draft(&model, &request).await?;
        (plan.model, plan.diagnostics) = (Some(model.name), diagnosis.diagnostics);
        Ok(book::with_script(plan, script))
    }
}

fn tool_candidate(tool: &Object) -> Candidate {
    let text = |key| tool.text(key).unwrap_or_default();
    Candidate {
        kind: "tool".to_owned(),
        name: format!("{}.{}", text("namespace"), text("name")),
        description: text("description"),
    }
}

pub(crate) async fn recipes(context: Context, query: RecipeQuery) -> Answer<Recipes> {
    let list = move |scripts: &Scripts| Ok(book::list(scripts, query.q.as_deref()));
    let mut recipes = context.with_scripts(list).await?;
    if !context.has_all_tools() {
        recipes.retain(|it| it.error.is_none() && context.may_use_all(&it.calls));
    }
    Ok(Recipes { recipes })
}

pub(crate) async fn recipe(context: Context, _: Nothing) -> Answer<Recipe> {
    let name = context.subject.clone();
    context.check_recipe(&name).await?;
    let describe = move |scripts: &Scripts| Ok(book::describe(&name, &scripts.find(&name)?));
    context.with_scripts(describe).await
}

pub(crate) async fn save_recipe(context: Context, new: NewRecipe) -> Answer<Recipe> {
    check_size(&new.source)?;
    let name = context.subject.clone();
    let save = move |scripts: &Scripts| book::save(scripts, &name, &new.source, true);
    context.with_scripts(save).await
}

pub(crate) async fn run_recipe(context: Context, run: RecipeRun) -> Answer<Plan> {
    let plan = context.plan(run.autonomy.unwrap_or(Autonomy::Run))?;
    let name = context.subject.clone();
    context.check_recipe(&name).await?;
    let fill = move |scripts: &Scripts| {
        let source = scripts::read_file(&scripts.find(&name)?, MAX_DIAGNOSED_BYTES)?;
        book::fill(plan, &OwnRecipe { name, source }, &run.values)
    };
    let plan = context.with_scripts(fill).await?;
    if plan.status == PlanStatus::NeedsValues {
        let missing = plan
            .missing
            .iter()
            .map(|it| format!("`{}` ({})", it.name, it.kind));
        let missing = Vec::from_iter(missing).join(", ");
        return Err(Failure::invalid(format!("`values` lacks {missing}")));
    }
    context.carry_out(plan, run.options).await
}

pub(crate) async fn intent(context: Context, mut intent: Intent) -> Answer<Plan> {
    check_size(&intent.prompt)?;
    if !intent.prompt.contains(char::is_alphanumeric) {
        return Err(Failure::invalid("the prompt has no word in it"));
    }
    let usual = || context.caller.settings.get(setting::PROMPT_AUTONOMY);
    let asked = intent.autonomy.unwrap_or_else(usual);
    let plan = context.plan(asked)?;
    let eligible = move |scripts: &Scripts| match asked {
        Autonomy::Run => Ok(book::all(&scripts.trusted())),
        _ => Ok(book::all(scripts)),
    };
    let recipes = match intent.recipes.take() {
        Some(own) => own,
        None => {
            let mut seen = Vec::new();
            for recipe in context.with_scripts(eligible).await? {
                if context.may_see(&recipe.source).await {
                    seen.push(recipe);
                }
            }
            seen
        }
    };
    // A model is shown no tool that the run would refuse, and a draft that calls one has an error.
    let offered = context.offering(intent.options.ns.as_deref());
    let plan = offered.choose(plan, &intent, &recipes).await?;
    match intent.caller_runs {
        true => Ok(plan),
        false => context.carry_out(plan, intent.options).await,
    }
}
