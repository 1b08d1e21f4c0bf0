//! `recipes` and `prompt`.

use clap::{Args, Subcommand};

use super::Surroundings;

#[derive(Subcommand)]
pub(crate) enum Recipes {
    /// List the recipes
    List,
    /// Show a recipe: its parameters, the tools that it calls, and its source
    Show {
        /// As `recipes list` shows it
        name: String,
    },
    /// Save a script as a recipe, in the project or else for the user
    Save(NewRecipe),
    /// Find recipes by words, best first
    Match {
        /// What the recipe should do
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Fill a recipe's holes, and run it; with --autonomy propose, print it
    Run(RecipeRun),
}

#[derive(Args)]
pub(crate) struct NewRecipe {
    /// Letters, digits, dots, _ and -
    pub(crate) name: String,
    /// Code, a file, a script's name, or - for stdin, which is the default
    pub(crate) script: Option<String>,
    /// Save it for the user, even inside a project
    #[arg(long)]
    pub(crate) user: bool,
    /// Replace a script of that name
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct RecipeRun {
    /// As `recipes list` shows it
    pub(crate) name: String,
    /// One JSON object, - to read one from stdin, or KEY=VALUE pairs
    pub(crate) values: Vec<String>,
    #[command(flatten)]
    pub(crate) around: Surroundings,
}

#[derive(Args)]
pub(crate) struct Prompt {
    /// What you want, then any KEY=VALUE pairs for the recipe that is picked
    #[arg(required = true)]
    pub(crate) words: Vec<String>,
    #[command(flatten)]
    pub(crate) around: Surroundings,
}
