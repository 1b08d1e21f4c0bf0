//! Recipes, and scripts that mcpx chooses or drafts.

use std::fmt;

use mcpx_wire::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AnyObject, Diagnostic, ExecOptions, ExecResult};

/// What mcpx may do with code that its caller did not send, from least to most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Autonomy {
    /// Nothing.
    Off,
    /// Name candidates.
    Advise,
    /// Give the script.
    Propose,
    /// Run it once the user confirms.
    Ask,
    /// Run it without asking.
    Run,
}

shapes! {
    pub struct RecipeParam {
        pub name: String,
        /// `string`, `number`, `integer`, `boolean`, `array`, `object` or `any`, or one with `[]`.
        #[serde(rename = "type")]
        pub kind: String,
        /// Absent if a value must be given.
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
        #[schemars(with = "Option<Value>")]
        pub default: Option<Json>,
        pub description: String,
    }

    pub struct Recipe {
        pub name: String,
        pub path: String,
        pub description: String,
        pub params: Vec<RecipeParam>,
        /// The tools that it calls, as `ns.tool`.
        pub calls: Vec<String>,
        /// Left out of a list.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub source: Option<String>,
        /// Why it cannot be run.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RecipeQuery {
        /// Only those that match these words, best first.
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
        /// For its parameters, by name.
        #[serde(default)]
        #[schemars(with = "AnyObject")]
        pub values: Object,
        /// Without it, `run`.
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
        /// What is wanted, in words.
        pub prompt: String,
        /// For the parameters of the recipe that is picked. A model is told them too.
        #[serde(default)]
        #[schemars(with = "AnyObject")]
        pub values: Object,
        /// In place of the setting `prompt.autonomy`.
        pub autonomy: Option<Autonomy>,
        /// To pick from, in place of the daemon's.
        pub recipes: Option<Vec<OwnRecipe>>,
        /// Answer `approved` with a script that may run, and leave running it to the caller.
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

    /// How far mcpx went. After a run it also has the members of that run's result.
    pub struct Plan {
        pub status: PlanStatus,
        /// The level that was granted.
        pub autonomy: Autonomy,
        /// Says so, if that is less than was asked for.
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
        /// Best first.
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

/// Keeps a `null` apart from no value.
fn present<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Json>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

impl Autonomy {
    const LEVELS: [Self; 5] = [Self::Off, Self::Advise, Self::Propose, Self::Ask, Self::Run];

    /// The least, for a name that is no level's.
    pub fn named(name: &str) -> Self {
        let mut levels = Self::LEVELS.into_iter();
        levels.find(|it| it.to_string() == name).unwrap_or_default()
    }
}

/// The least, for an empty plan. It is not derived, since a request that names no level does not
/// get this one, and the ledger makes no entry of a variant that is marked as the default.
impl Default for Autonomy {
    fn default() -> Self {
        Self::LEVELS[0]
    }
}

impl fmt::Display for Autonomy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}
