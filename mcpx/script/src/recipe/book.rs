//! Reads, saves and fills recipes. Commands use these too, on their own directories. All block.

use std::path::{Path, PathBuf};

use mcpx_api::{
    Autonomy, Candidate, MAX_DIAGNOSED_BYTES, OwnRecipe, Plan, PlanStatus, Recipe as Described,
};
use mcpx_config::scripts::{Scripts, read_file};
use mcpx_wire::Object;

use super::matching::{Match, rank};
use super::{Defect, FillError, Recipe};
use crate::autonomy::Grant;
use crate::diagnose::{outline, position};

#[derive(Debug, thiserror::Error)]
pub enum RecipeError {
    #[error("`{name}` is not saved: {source}")]
    NotSaved { name: String, source: Defect },
    #[error("recipe `{name}`: {source}")]
    NotFilled { name: String, source: Defect },
    #[error(transparent)]
    Config(#[from] mcpx_config::Error),
}

#[derive(Debug, thiserror::Error)]
#[error("mcpx neither offers nor runs a recipe or a draft, since {}", lowered.as_deref().unwrap_or("autonomy is `off`"))]
pub struct AutonomyOff {
    lowered: Option<String>,
}

/// Each script that can be read.
pub fn all(scripts: &Scripts) -> Vec<OwnRecipe> {
    let read = |(name, path): (String, PathBuf)| {
        let source = read_file(&path, MAX_DIAGNOSED_BYTES).ok()?;
        Some(OwnRecipe { name, source })
    };
    scripts.list().into_iter().filter_map(read).collect()
}

/// All recipes by name, or those that match some words, best first.
pub fn list(scripts: &Scripts, words: Option<&str>) -> Vec<Described> {
    let mut paths = scripts.list();
    let names = match words {
        None => Vec::from_iter(paths.keys().cloned()),
        Some(words) => {
            let name = |it: Match<'_>| it.recipe.name.clone();
            rank(words, &all(scripts)).into_iter().map(name).collect()
        }
    };
    let without_source = |name: &String| {
        let mut described = describe(name, &paths.remove(name)?);
        described.source = None;
        Some(described)
    };
    names.iter().filter_map(without_source).collect()
}

pub fn describe(name: &str, path: &Path) -> Described {
    let mut described = Described {
        name: name.to_owned(),
        path: path.display().to_string(),
        ..Described::default()
    };
    match read_file(path, MAX_DIAGNOSED_BYTES) {
        Ok(source) => {
            let defect = examine(&source, &mut described).err();
            described.error = defect.map(|defect| defect.to_string());
            described.source = Some(source);
        }
        Err(error) => described.error = Some(error.to_string()),
    }
    described
}

fn examine(source: &str, described: &mut Described) -> Result<(), Defect> {
    let recipe = Recipe::parse(source)?;
    let outline = outline(source);
    let fault = outline.syntax_errors.first().map(|(offset, cause)| {
        let (line, cause) = (position(source, *offset).0, cause.clone());
        match recipe.undeclared_hole(*offset as usize).map(str::to_owned) {
            Some(name) => Defect::Undeclared { line, name },
            None => Defect::Syntax { line, cause },
        }
    });
    (described.description, described.params) = (recipe.description, recipe.params);
    described.calls = outline.tools();
    fault.map_or(Ok(()), Err)
}

/// Saves a recipe, unless it could never run.
pub fn save(
    scripts: &Scripts,
    name: &str,
    source: &str,
    may_replace: bool,
) -> Result<Described, RecipeError> {
    let source = crate::unfenced(source);
    let checked = match source.trim() {
        "" => Err(Defect::Empty),
        _ => examine(source, &mut Described::default()),
    };
    if let Err(source) = checked {
        let name = name.to_owned();
        return Err(RecipeError::NotSaved { name, source });
    }
    Ok(describe(name, &scripts.save(name, source, may_replace)?))
}

/// A plan with nothing in it yet, unless the level allows nothing.
pub fn begin(grant: Grant) -> Result<Plan, AutonomyOff> {
    if grant.level == Autonomy::Off {
        let lowered = grant.lowered;
        return Err(AutonomyOff { lowered });
    }
    Ok(Plan {
        autonomy: grant.level,
        lowered: grant.lowered,
        ..Plan::default()
    })
}

/// Takes a recipe as far as the plan's level allows, short of running it.
pub fn fill(mut plan: Plan, own: &OwnRecipe, values: &Object) -> Result<Plan, RecipeError> {
    let refused = |source| RecipeError::NotFilled {
        name: own.name.clone(),
        source,
    };
    let recipe = Recipe::parse(&own.source).map_err(refused)?;
    if plan.candidates.is_empty() {
        plan.candidates
            .push(candidate(&own.name, &recipe.description));
    }
    if plan.autonomy == Autonomy::Advise {
        return Ok(plan);
    }
    plan.recipe = Some(own.name.clone());
    match recipe.fill(values) {
        Ok(script) => Ok(with_script(plan, script)),
        Err(FillError::Refused(cause)) => Err(refused(cause.into())),
        Err(FillError::Missing(missing)) => {
            (plan.status, plan.missing) = (PlanStatus::NeedsValues, missing);
            Ok(plan)
        }
    }
}

pub fn candidate(name: &str, description: &str) -> Candidate {
    Candidate {
        kind: "recipe".to_owned(),
        name: name.to_owned(),
        description: description.to_owned(),
    }
}

pub fn with_script(mut plan: Plan, script: String) -> Plan {
    plan.status = match plan.autonomy {
        Autonomy::Off | Autonomy::Advise => return plan,
        Autonomy::Propose => PlanStatus::Proposed,
        Autonomy::Ask => PlanStatus::NeedsConfirmation,
        Autonomy::Run => PlanStatus::Approved,
    };
    plan.script = Some(script);
    plan
}
