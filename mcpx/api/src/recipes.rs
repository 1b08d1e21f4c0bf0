//! Types for recipes, and for the scripts that mcpx picks or drafts.

use derive_more::{Display, FromStr};
use mcpx_wire::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::log::even_null;
use crate::{AnyObject, Diagnostic, ExecOptions, ExecResult};

/// What mcpx may do with code that its caller did not send, from least to most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[derive(Display, FromStr)]
#[display(rename_all = "lowercase")]
#[from_str(rename_all = "lowercase")]
pub enum Autonomy {
    /// Do nothing.
    Off,
    /// List the candidate recipes and tools.
    Advise,
    /// Return the script without running it.
    Propose,
    /// Run the script once the user confirms.
    Ask,
    /// Run the script without asking.
    Run,
}

shapes! {
    pub struct RecipeParam {
        pub name: String,
        /// `string`, `number`, `integer`, `boolean`, `array`, `object` or `any`, or one with `[]`.
        #[serde(rename = "type")]
        pub kind: String,
        /// The default value. Absent if the parameter is required.
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
        #[schemars(with = "Option<Value>")]
        pub default: Option<Json>,
        pub description: String,
    }

    pub struct Recipe {
        pub name: String,
        pub path: String,
        pub description: String,
        pub params: Vec<RecipeParam>,
        /// The tools that the recipe calls, as `ns.tool`.
        pub calls: Vec<String>,
        /// The recipe's source. Omitted in lists.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub source: Option<String>,
        /// Why the recipe cannot be run.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RecipeQuery {
        /// Only the recipes that match these words, best first.
        pub q: Option<String>,
    }

    pub struct Recipes {
        pub recipes: Vec<Recipe>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewRecipe {
        pub source: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct RecipeRun {
        /// The values of the recipe's parameters, by name.
        #[serde(default)]
        #[schemars(with = "AnyObject")]
        pub values: Object,
        /// The autonomy level. Defaults to `run`.
        pub autonomy: Option<Autonomy>,
        /// How to run the recipe.
        #[serde(default)]
        pub options: ExecOptions,
    }

    #[serde(deny_unknown_fields)]
    pub struct OwnRecipe {
        pub name: String,
        pub source: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct Intent {
        /// The request, in plain words.
        pub prompt: String,
        /// Values for the parameters of the picked recipe. A drafting model gets them too.
        #[serde(default)]
        #[schemars(with = "AnyObject")]
        pub values: Object,
        /// Overrides the setting `prompt.autonomy`.
        pub autonomy: Option<Autonomy>,
        /// Recipes to pick from, instead of the daemon's.
        pub recipes: Option<Vec<OwnRecipe>>,
        /// Return a script that may run with the status `approved`, for the caller to run.
        #[serde(default)]
        pub caller_runs: bool,
        /// How to run the script.
        #[serde(default)]
        pub options: ExecOptions,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum PlanStatus {
        /// There are only candidates.
        #[default]
        Advised,
        /// Ask again, with values for `missing`.
        NeedsValues,
        Proposed,
        /// Send `script` to /v1/exec once the user has confirmed it.
        NeedsConfirmation,
        Approved,
        Ran,
    }

    /// The outcome of a recipe or an intent. After a run it includes the run's result.
    pub struct Plan {
        pub status: PlanStatus,
        /// The level that was granted.
        pub autonomy: Autonomy,
        /// A notice, if the granted level is lower than the requested one.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub lowered: Option<String>,
        /// The recipe that was picked.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub recipe: Option<String>,
        /// The model that drafted the script.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub model: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub script: Option<String>,
        /// The candidates, best first.
        pub candidates: Vec<Candidate>,
        pub missing: Vec<RecipeParam>,
        /// The warnings about a draft.
        pub diagnostics: Vec<Diagnostic>,
        #[serde(flatten)]
        pub run: Option<ExecResult>,
    }

    pub struct Candidate {
        /// `recipe` or `tool`.
        pub kind: String,
        pub name: String,
        pub description: String,
    }
}

/// The lowest level, for an empty plan. It is parsed, since a request that names none does not get
/// this one, and the ledger makes no entry of a variant that the source names as the default.
impl Default for Autonomy {
    fn default() -> Self {
        "off".parse().expect("it is a level")
    }
}
