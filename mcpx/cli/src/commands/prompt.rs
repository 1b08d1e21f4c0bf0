//! `prompt`, and what a command does with code that its user did not send.

use std::env;
use std::path::PathBuf;

use mcpx_api::{
    Autonomy, Diagnosis, ExecOptions, Intent, Nothing, Plan, PlanStatus, RecipeParam, ops,
};
use mcpx_config::{Source, setting};
use mcpx_script::autonomy::{self, Grant};
use mcpx_script::recipe;
use mcpx_script::recipe::book;
use mcpx_script::recipe::matching::{self, MAX_CANDIDATES};
use mcpx_wire::{Object, to_json};

use super::App;
use super::interview::read;
use super::recipes::values_for;
use crate::error::{Error, Exit, Result};
use crate::tree::{Prompt, Script, Surroundings};
use crate::{arguments, output};

fn is_pair(word: &str) -> bool {
    let is_name = |key: &str| {
        key.chars()
            .all(|it| it.is_alphanumeric() || "_$".contains(it))
    };
    arguments::split_pair(word).is_ok_and(|(key, _)| is_name(key))
}

impl App {
    pub(super) fn prompt(self, Prompt { words, around }: Prompt) -> Result {
        let pairs = words.iter().rev().take_while(|word| is_pair(word)).count();
        let (words, pairs) = words.split_at((words.len() - pairs).max(1));
        let mut scripts = self.trusted_scripts();
        if setting::format(&self.local.settings().show(setting::PROMPT_AUTONOMY).0) == "run" {
            super::diagnose::warn_of_untrusted(&scripts);
            scripts = scripts.trusted();
        }
        let (prompt, recipes) = (words.join(" "), book::all(&scripts));
        let ranked = matching::rank(&prompt, &recipes);
        let values = values_for(matching::pick(&ranked), pairs)?;
        let best = ranked
            .iter()
            .take(MAX_CANDIDATES)
            .map(|it| it.recipe.clone());
        let own = self.local.endpoint().map(|_| {
            let asked = self.local.settings().get(setting::PROMPT_AUTONOMY);
            autonomy::grant(asked, self.own_ceiling())
        });
        let intent = Intent {
            prompt,
            autonomy: own.as_ref().map(|it| it.level),
            recipes: Some(best.collect()),
            caller_runs: true,
            options: ExecOptions {
                ns: around.ns.clone(),
                ..ExecOptions::default()
            },
            ..Intent::default()
        };
        let mut plan = self.with_values(values, pairs, |values| {
            let values = values.clone();
            self.ask::<ops::FollowIntent>(&Intent {
                values,
                ..intent.clone()
            })
        })?;
        plan.lowered = plan.lowered.or(own.and_then(|it| it.lowered));
        let path = plan
            .recipe
            .as_ref()
            .and_then(|name| scripts.find(name).ok());
        if let Some(name) = &plan.recipe {
            output::note(format!("mcpx: picked the recipe `{name}`"));
        }
        self.follow(plan, path, around).map(drop)
    }

    pub(super) fn autonomy_flag(&self) -> Option<Autonomy> {
        let (level, source) = self.local.given.show(setting::PROMPT_AUTONOMY);
        (source == Source::Flag).then(|| Autonomy::named(&setting::format(&level)))
    }

    fn own_ceiling(&self) -> Autonomy {
        self.local.settings().get(setting::AUTONOMY_MAX)
    }

    /// Under the ceiling of the running daemon, or else of the one that would start. The daemon of
    /// `daemon.endpoint` may lower this machine's own, and cannot raise it.
    pub(super) fn grant(&self, asked: Autonomy) -> Result<Grant> {
        self.local.check_daemon_settings()?;
        let ceiling = match self.local.reach()? {
            Some(daemon) => {
                let key = setting::AUTONOMY_MAX.key;
                let held = daemon.ask_about::<ops::GetSetting>(key, &Nothing {})?;
                let held = Autonomy::named(&setting::format(&held.value));
                (self.local.endpoint()).map_or(held, |_| held.min(self.own_ceiling()))
            }
            None => self.own_ceiling(),
        };
        Ok(autonomy::grant(asked, ceiling))
    }

    /// The daemon of `daemon.endpoint` may be a project's, and answer with more than it was asked for.
    fn under_own_ceiling(&self, mut plan: Plan) -> Result<Plan> {
        let reached = match plan.status {
            _ if self.local.endpoint().is_none() => return Ok(plan),
            PlanStatus::Advised | PlanStatus::NeedsValues => return Ok(plan),
            PlanStatus::Proposed => Autonomy::Propose,
            PlanStatus::NeedsConfirmation => Autonomy::Ask,
            PlanStatus::Approved | PlanStatus::Ran => Autonomy::Run,
        };
        let own =
            book::begin(autonomy::grant(reached, self.own_ceiling())).map_err(Error::failure)?;
        if own.lowered.is_none() {
            return Ok(plan);
        }
        (plan.status, plan.autonomy, plan.lowered) = (own.status, own.autonomy, own.lowered);
        let script = plan.script.take().unwrap_or_default();
        Ok(book::with_script(plan, script))
    }

    /// False if there is nobody to ask.
    pub(super) fn confirms(&self, question: &str) -> bool {
        let answer = self.has_user().then(|| read(&format!("{question} [y/N] ")));
        let answer = answer.and_then(Result::ok).flatten().unwrap_or_default();
        matches!(&*answer.trim().to_lowercase(), "y" | "yes")
    }

    /// Plans, and asks for any value that is missing. `words` are those that gave `values`.
    pub(super) fn with_values(
        &self,
        mut values: Object,
        words: &[String],
        plan: impl Fn(&Object) -> Result<Plan>,
    ) -> Result<Plan> {
        let first = plan(&values)?;
        if first.status != PlanStatus::NeedsValues {
            return Ok(first);
        }
        if self.has_user() && ask_for(&first.missing, &mut values)? {
            return plan(&values);
        }
        if self.format.is_json {
            output::print_json(&first)?;
        }
        let (names, holes): (Vec<_>, Vec<_>) = (first.missing.iter())
            .map(|it| (&*it.name, format!("{}=<{}>", it.name, it.kind)))
            .unzip();
        // Each flag is kept, since one such as --permissions may hold the recipe back.
        let typed = env::args_os().skip(1);
        let mut again = Vec::from_iter(typed.map(|it| it.to_string_lossy().into_owned()));
        // Pairs cannot follow JSON, so that becomes pairs.
        if let [json] = words
            && !is_pair(json)
        {
            again.retain(|word| word != json);
            let given = values.keys().filter(|name| !names.contains(&name.as_str()));
            again.extend(given.map(|name| {
                let json = || to_json(&values.raw(name)).to_string();
                format!("{name}={}", values.text(name).unwrap_or_else(json))
            }));
        }
        let again = again.iter().chain(&holes).map(|it| output::shell_word(it));
        let command = format!("mcpx {}", Vec::from_iter(again).join(" "));
        let message = format!(
            "the recipe needs a value for {}. Run:\n  {command}",
            names.join(", ")
        );
        Err(Error::new(Exit::Question, message))
    }

    /// Shows or runs the plan's script, and says whether it ran. `file` is the recipe's.
    pub(super) fn follow(
        self,
        plan: Plan,
        file: Option<PathBuf>,
        around: Surroundings,
    ) -> Result<bool> {
        let plan = self.under_own_ceiling(plan)?;
        plan.lowered.iter().for_each(output::warn_once);
        let warnings = Diagnosis {
            diagnostics: plan.diagnostics.clone(),
            ..Diagnosis::default()
        };
        if !warnings.diagnostics.is_empty() {
            output::note(warnings.text("draft").trim_end());
        }
        let script = plan.script.as_deref().unwrap_or_default();
        let must_ask = plan.status == PlanStatus::NeedsConfirmation;
        if plan.status == PlanStatus::Approved
            || must_ask && self.confirms(&format!("{}\nRun this script?", script.trim_end()))
        {
            let flags = Script {
                around,
                ..Script::default()
            };
            let ran = self.run_script(script.to_owned(), file, Vec::new(), flags);
            return ran.map(|()| true);
        }
        if must_ask && self.has_user() {
            return Err(Error::failure("the script did not run"));
        }
        self.format.show(&plan, |plan| match &plan.script {
            Some(script) => output::inert(script),
            None => output::table(plan.candidates.iter().map(|it| {
                [
                    it.kind.clone(),
                    it.name.clone(),
                    output::summary(&it.description),
                ]
            })),
        })?;
        if must_ask {
            let exec = self.command("exec -");
            let message =
                format!("the script waits for the user's consent; then give it to `{exec}`");
            return Err(Error::new(Exit::Question, message));
        }
        Ok(false)
    }
}

/// False at the end of the input. Only what is missing is asked for, so no given value changes.
fn ask_for(missing: &[RecipeParam], values: &mut Object) -> Result<bool> {
    let schema = recipe::schema(missing);
    for RecipeParam {
        name,
        kind,
        description,
        ..
    } in missing
    {
        let label = format!("{name} ({kind}) {description}");
        loop {
            let Some(text) = read(&format!("{}: ", label.trim_end()))? else {
                return Ok(false);
            };
            match arguments::typed(&[(name, &text)], &schema) {
                Ok(typed) => break values.set(name, &typed.raw(name)),
                Err(error) => output::note(error.message),
            }
        }
    }
    Ok(true)
}
