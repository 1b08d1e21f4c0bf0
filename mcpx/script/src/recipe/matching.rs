//! Matches words to recipes.

use std::collections::BTreeSet;

use mcpx_api::OwnRecipe;

use super::Recipe;
use crate::words::{forms, is_filler, words};

/// The most recipes or tools that a plan offers.
pub const MAX_CANDIDATES: usize = 8;

/// The share of a request's words that a recipe must have to be picked: "list old notes" must
/// not pick `delete-old-notes`. Less will do if the request has the recipe's whole name.
const SURE_SHARE: f32 = 0.75;
const SURE_SHARE_IF_NAMED: f32 = 0.3;

pub struct Match<'a> {
    pub recipe: &'a OwnRecipe,
    pub description: String,
    is_sure: bool,
    score: f32,
}

fn stems(text: &str) -> BTreeSet<String> {
    let telling = words(text).into_iter().filter(|word| !is_filler(word));
    telling.filter_map(|word| forms(&word).pop()).collect()
}

/// The recipes that have any of the words, best first. A score depends on no other recipe.
pub fn rank<'a>(request: &str, recipes: &'a [OwnRecipe]) -> Vec<Match<'a>> {
    let wanted = stems(request);
    let matches = recipes.iter().filter_map(|recipe| {
        let parsed = Recipe::parse(&recipe.source).ok()?;
        let params: Vec<_> = parsed.params.iter().map(|param| &*param.name).collect();
        let (description, params) = (parsed.description, params.join(" "));
        let name = stems(&recipe.name);
        let all = stems(&format!("{} {description} {params}", recipe.name));
        let share = |of: &BTreeSet<_>, within| {
            of.intersection(within).count() as f32 / of.len().max(1) as f32
        };
        let (of_request, of_name) = match request.trim() == recipe.name {
            true => (1.0, 2.0),
            false => (share(&wanted, &all), share(&name, &wanted)),
        };
        let is_named = of_name >= 1.0 && of_request >= SURE_SHARE_IF_NAMED;
        (of_request > 0.0).then_some(Match {
            recipe,
            description,
            is_sure: is_named || of_request >= SURE_SHARE,
            score: 2.0 * of_request + of_name,
        })
    });
    let mut matches = Vec::from_iter(matches);
    matches.sort_by(|a, b| b.is_sure.cmp(&a.is_sure).then(b.score.total_cmp(&a.score)));
    matches
}

/// The recipe that is meant, if one fits well, and better than any other.
pub fn pick<'a>(ranked: &[Match<'a>]) -> Option<&'a OwnRecipe> {
    let best = ranked.first().filter(|best| best.is_sure)?;
    let is_tied = |next: &Match<'_>| next.is_sure && next.score == best.score;
    (!ranked.get(1).is_some_and(is_tied)).then_some(best.recipe)
}
