//! `recipes`. It works on the directories of this command, with no daemon.

use std::fmt::Write;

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
        let list = |recipes: &[Recipe], if_empty| self.format.list(recipes, if_empty, row);
        match command {
            Recipes::List => list(
                &book::list(&scripts, None),
                "no recipes; `mcpx recipes save` adds one",
            ),
            Recipes::Match { words } => list(
                &book::list(&scripts, Some(&words.join(" "))),
                "no recipe matches",
            ),
            Recipes::Show { name } => {
                let recipe = book::describe(&name, &scripts.find(&name)?);
                self.format.show(&recipe, |it| output::inert(&in_full(it)))
            }
            Recipes::Save(new) => self.save_recipe(&new),
            Recipes::Run(run) => self.run_recipe(run),
        }
    }

    fn save_recipe(&self, new: &NewRecipe) -> Result {
        let source = self.given_script(new.script.as_deref())?.source;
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
        self.format.show(&saved, |it| format!("saved {}", it.path))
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
        let plan = self.with_values(values, &words, plan)?;
        match self.follow(plan, Some(path), run.around)? || asked < Autonomy::Ask {
            true => Ok(()),
            false => Err(Error::failure(format!("`{}` did not run", own.name))),
        }
    }
}

/// The values that a command's last words give, typed by a recipe's parameters.
pub(super) fn values_for(recipe: Option<&OwnRecipe>, words: &[String]) -> Result<Object> {
    let parsed = recipe.and_then(|it| recipe::Recipe::parse(&it.source).ok());
    let schema = || {
        Ok(recipe::schema(
            &parsed.map(|it| it.params).unwrap_or_default(),
        ))
    };
    let values = arguments::parse(words, schema)?;
    Ok(values.and_then(|it| Object::open(&it)).unwrap_or_default())
}

fn declaration(param: &RecipeParam) -> String {
    let default = param.default.as_ref().map(|it| format!("={it}"));
    format!(
        "{}:{}{}",
        param.name,
        param.kind,
        default.unwrap_or_default()
    )
}

fn row(recipe: &Recipe) -> [String; 3] {
    let params = Vec::from_iter(recipe.params.iter().map(declaration));
    let about =
        (recipe.error.as_ref()).map_or(recipe.description.clone(), |it| format!("broken: {it}"));
    [
        recipe.name.clone(),
        params.join(" "),
        output::summary(&about),
    ]
}

fn in_full(recipe: &Recipe) -> String {
    let params = recipe
        .params
        .iter()
        .map(|it| ("param", format!("{}  {}", declaration(it), it.description)));
    let head = [
        ("file", recipe.path.clone()),
        ("about", recipe.description.clone()),
    ];
    let tail = [
        ("calls", recipe.calls.join(", ")),
        ("broken", recipe.error.clone().unwrap_or_default()),
    ];
    let facts = head
        .into_iter()
        .chain(params)
        .chain(tail)
        .filter(|(_, fact)| !fact.is_empty());
    let mut text = output::table(facts.map(|(label, fact)| [label.to_owned(), fact]));
    let _ = write!(text, "\n{}", recipe.source.as_deref().unwrap_or_default());
    text
}
