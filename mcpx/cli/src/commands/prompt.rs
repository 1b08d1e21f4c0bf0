//! `prompt`, and the autonomy checks on a script that the user did not write: a recipe or a draft.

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
use super::recipes::values_for;
use crate::error::{Error, Result};
use crate::tree::{Prompt, RunFlags, ScriptFlags};
use crate::{arguments, input, output};

fn is_pair(word: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
    let is_name = |key: &str| !key.is_empty() && key.chars().all(is_letter);
    arguments::split_pair(word).is_ok_and(|(key, _)| is_name(key.strip_suffix(':').unwrap_or(key)))
}

impl App {
    pub(super) fn prompt(self, Prompt { words, common }: Prompt) -> Result {
        let pairs = words.iter().rev().take_while(|word| is_pair(word)).count();
        let (words, pairs) = words.split_at((words.len() - pairs).max(1));
        let mut scripts = self.trusted_scripts();
        if setting::format(&self.context.settings.show(setting::PROMPT_AUTONOMY).0) == "run" {
            super::diagnose::warn_untrusted(&scripts);
            scripts = scripts.trusted();
        }
        let (prompt, recipes) = (words.join(" "), book::all(&scripts));
        let ranked = matching::rank(&prompt, &recipes);
        let values = values_for(matching::pick(&ranked), pairs)?;
        let best = ranked.iter().take(MAX_CANDIDATES);
        let own = self.context.endpoint().map(|_| {
            let asked = self.context.settings.get(setting::PROMPT_AUTONOMY);
            autonomy::grant(asked, self.own_ceiling())
        });
        let mut intent = Intent {
            prompt,
            autonomy: own.as_ref().map(|grant| grant.level),
            recipes: Some(best.map(|ranked| ranked.recipe.clone()).collect()),
            caller_runs: true,
            options: ExecOptions {
                ns: common.ns.clone(),
                ..ExecOptions::default()
            },
            ..Intent::default()
        };
        let mut plan = self.plan_with_values(values, pairs, |values| {
            intent.values = values.clone();
            self.send::<ops::FollowIntent>(&intent)
        })?;
        plan.lowered = plan.lowered.or(own.and_then(|grant| grant.lowered));
        let path = plan.recipe.as_ref().and_then(|name| {
            output::note(format!("mcpx: picked the recipe `{name}`"));
            scripts.find(name).ok()
        });
        self.run_plan(plan, path, common).map(drop)
    }

    pub(super) fn autonomy_flag(&self) -> Option<Autonomy> {
        let (level, source) = self.context.given.show(setting::PROMPT_AUTONOMY);
        (source == Source::Flag).then(|| {
            setting::format(&level)
                .parse::<Autonomy>()
                .unwrap_or_default()
        })
    }

    fn own_ceiling(&self) -> Autonomy {
        self.context.settings.get(setting::AUTONOMY_MAX)
    }

    /// The autonomy allowed under the ceiling of the running daemon, or else of this config.
    /// The daemon of `daemon.endpoint` may lower this machine's ceiling, and cannot raise it.
    pub(super) fn grant(&self, asked: Autonomy) -> Result<Grant> {
        self.context.check_daemon_settings()?;
        let Some(daemon) = self.context.try_open()? else {
            return Ok(autonomy::grant(asked, self.own_ceiling()));
        };
        let row = daemon.send_at::<ops::GetSetting>(&[setting::AUTONOMY_MAX.key], &Nothing {})?;
        let mut ceiling = setting::format(&row.value)
            .parse::<Autonomy>()
            .unwrap_or_default();
        if self.context.endpoint().is_some() {
            ceiling = ceiling.min(self.own_ceiling());
        }
        Ok(autonomy::grant(asked, ceiling))
    }

    /// Lowers a plan to this machine's ceiling. A project's `daemon.endpoint` may grant too much.
    fn under_own_ceiling(&self, mut plan: Plan) -> Result<Plan> {
        let reached = match plan.status {
            _ if self.context.endpoint().is_none() => return Ok(plan),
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

    /// Whether the user says yes. It is false if there is nobody to ask.
    pub(super) fn confirms(&self, question: &str) -> bool {
        self.has_user() && input::confirm(question).unwrap_or(false)
    }

    /// Makes a plan, and asks for any value that it lacks. `words` are those that gave `values`.
    pub(super) fn plan_with_values(
        &self,
        mut values: Object,
        words: &[String],
        mut plan: impl FnMut(&Object) -> Result<Plan>,
    ) -> Result<Plan> {
        let first = plan(&values)?;
        if first.status != PlanStatus::NeedsValues {
            return Ok(first);
        }
        if self.has_user() && ask_for(&first.missing, &mut values)? {
            return plan(&values);
        }
        if self.is_json {
            output::print_json(&first)?;
        }
        let names: Vec<_> = first.missing.iter().map(|param| &*param.name).collect();
        // Each flag is kept, since one such as --permissions may hold the recipe back.
        let typed = env::args_os().skip(1);
        let mut again: Vec<_> = typed.map(|word| word.display().to_string()).collect();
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
        let hole = |param: &RecipeParam| format!("{}=<{}>", param.name, param.kind);
        again.extend(first.missing.iter().map(hole));
        let again = output::join(again.iter().map(|word| output::shell_word(word)), " ");
        let names = names.join(", ");
        let message = format!("the recipe needs a value for {names}. Run:\n  mcpx {again}");
        Err(Error::NeedsInput(message, None))
    }

    /// Shows or runs the plan's script, and says whether it ran. `file` is the recipe's.
    pub(super) fn run_plan(
        self,
        plan: Plan,
        file: Option<PathBuf>,
        common: RunFlags,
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
            let flags = ScriptFlags {
                common,
                ..ScriptFlags::default()
            };
            self.run_script(script.to_owned(), file, flags)?;
            return Ok(true);
        }
        if must_ask && self.has_user() {
            return Err(Error::failure("the script did not run"));
        }
        self.show(&plan, |plan| match &plan.script {
            Some(script) => output::inert(script),
            None => output::table(plan.candidates.iter().map(|found| {
                let about = output::summary(&found.description);
                [found.kind.clone(), found.name.clone(), about]
            })),
        })?;
        if must_ask {
            let exec = self.command_line("exec -");
            let message =
                format!("the script waits for the user's consent; then give it to `{exec}`");
            return Err(Error::NeedsInput(message, None));
        }
        Ok(false)
    }
}

/// Asks for each missing value. It returns false at the end of the input.
fn ask_for(missing: &[RecipeParam], values: &mut Object) -> Result<bool> {
    let schema = recipe::schema(missing);
    for param in missing {
        let name = &param.name;
        let label = format!("{name} ({}) {}", param.kind, param.description);
        loop {
            let Some(text) = input::read_line(&format!("{}: ", label.trim_end()))? else {
                return Ok(false);
            };
            match arguments::typed(name, &text, &schema) {
                Ok(typed) => break values.set(name, &typed.raw(name)),
                Err(error) => output::note(error),
            }
        }
    }
    Ok(true)
}
