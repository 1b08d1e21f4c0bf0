//! `recipes`: lists, saves and runs the recipes in this command's script directories.

use mcpx_api::{Autonomy, MAX_DIAGNOSED_BYTES, OwnRecipe, Recipe, RecipeParam};
use mcpx_config::scripts;
use mcpx_script::recipe;
use mcpx_script::recipe::book::{self, RecipeError};
use mcpx_wire::Object;

use super::App;
use crate::error::{Error, Result};
use crate::tree::{NewRecipe, RecipeRun, Recipes};
use crate::{arguments, output};

impl App {
    pub(super) fn recipes(self, command: Recipes) -> Result {
        let scripts = self.trusted_scripts();
        let list =
            |query: Option<&str>, if_empty| self.list(&book::list(&scripts, query), if_empty, row);
        match command {
            Recipes::List => list(None, "no recipes; `mcpx recipes save` adds one"),
            Recipes::Match { words } => list(Some(&words.join(" ")), "no recipe matches"),
            Recipes::Show { name } => {
                let recipe = book::describe(&name, &scripts.find(&name)?);
                self.show(&recipe, |recipe| output::inert(&in_full(recipe)))
            }
            Recipes::Save(new) => self.save_recipe(&new),
            Recipes::Run(run) => self.run_recipe(run),
        }
    }

    fn save_recipe(&self, new: &NewRecipe) -> Result {
        let source = self.read_script(new.script.as_deref())?.source;
        let mut scripts = self.script_directories();
        if new.user {
            let unlisted = || Error::usage("the user's directory is not on paths.scripts");
            scripts = scripts.of_user().ok_or_else(unlisted)?;
        }
        let saved =
            book::save(&scripts, &new.name, &source, new.force).map_err(|error| match error {
                RecipeError::Config(mcpx_config::Error::Conflict(cause)) => {
                    Error::failure(format!("{cause}; --force replaces it"))
                }
                other => other.into(),
            })?;
        self.show(&saved, |saved| format!("saved {}", saved.path))
    }

    fn run_recipe(self, run: RecipeRun) -> Result {
        let (name, words) = (run.name, run.values);
        let path = self.trusted_scripts().find(&name)?;
        let source = scripts::read_file(&path, MAX_DIAGNOSED_BYTES)?;
        let own = OwnRecipe { name, source };
        let values = values_for(Some(&own), &words)?;
        // The user has named it, so only a flag asks for less than a run.
        let asked = self.autonomy_flag().unwrap_or(Autonomy::Run);
        let begun = book::begin(self.grant(asked)?).map_err(Error::failure)?;
        let plan = |values: &Object| Ok(book::fill(begun.clone(), &own, values)?);
        let plan = self.plan_with_values(values, &words, plan)?;
        match self.run_plan(plan, Some(path), run.common)? || asked < Autonomy::Ask {
            true => Ok(()),
            false => Err(Error::failure(format!("`{}` did not run", own.name))),
        }
    }
}

/// The values that a command's last words give, typed by a recipe's parameters.
pub(super) fn values_for(recipe: Option<&OwnRecipe>, words: &[String]) -> Result<Object> {
    let parsed = recipe.and_then(|own| recipe::Recipe::parse(&own.source).ok());
    let params = parsed.map(|recipe| recipe.params).unwrap_or_default();
    Ok(arguments::parse(words, || Ok(recipe::schema(&params)))?.unwrap_or_default())
}

fn declaration(param: &RecipeParam) -> String {
    let default = param.default.as_ref().map(|value| format!("={value}"));
    format!("{}:{}", param.name, param.kind) + &default.unwrap_or_default()
}

fn row(recipe: &Recipe) -> [String; 3] {
    let params: Vec<_> = recipe.params.iter().map(declaration).collect();
    let about = output::summary(&match &recipe.error {
        Some(error) => format!("broken: {error}"),
        None => recipe.description.clone(),
    });
    [recipe.name.clone(), params.join(" "), about]
}

fn in_full(recipe: &Recipe) -> String {
    let mut facts = vec![("file", recipe.path.clone())];
    facts.push(("about", recipe.description.clone()));
    for param in &recipe.params {
        let text = format!("{}  {}", declaration(param), param.description);
        facts.push(("param", text));
    }
    facts.push(("calls", recipe.calls.join(", ")));
    facts.push(("broken", recipe.error.clone().unwrap_or_default()));
    facts.retain(|(_, fact)| !fact.is_empty());
    let rows = facts.into_iter().map(|(label, fact)| [label.into(), fact]);
    output::table(rows) + "\n" + recipe.source.as_deref().unwrap_or_default()
}
