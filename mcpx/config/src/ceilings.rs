//! Ceilings: what only the user may decide, however far a project is trusted.
//!
//! A project's config may have come with someone else's repository.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use mcpx_wire::{Rule, rule};
use serde_json::Value;

use crate::config_file::{ConfigFile, Owner};
use crate::definitions;
use crate::kind::Kind;
use crate::own_variable::{MCPX_DEBUG_FILE_USER, OwnVariable};
use crate::setting::{self, Definition, SettingError};
use crate::settings::Settings;

/// Ignores a value in a project's file that would loosen a ceiling.
const PROJECT_ONLY_LOWERS: Rule = rule!("auth.project-only-lowers");
/// Refuses a change of settings by a request that would loosen a ceiling.
const API_ONLY_LOWERS: Rule = rule!("auth.api-only-lowers");
/// Sends no token or key to an address that a project's file names.
const NO_SECRET_TO_PROJECT: Rule = rule!("auth.no-secret-to-project");
/// Passes over another user's config file or scripts above the current directory.
const OWN_FILES: Rule = rule!("auth.own-config-files");

/// The ceilings, and what gives them their meaning. All of `auth.*` counts too.
const CEILINGS: &[&Definition] = definitions![
    AUTONOMY_MAX,
    SCRIPT_MAX_PERMISSIONS,
    SCRIPT_PROFILES,
    SCRIPT_RUNTIMES
];

pub(crate) fn is_ceiling(setting: &Definition) -> bool {
    setting.key.starts_with("auth.") || setting.is_among(CEILINGS)
}

fn ceilings() -> impl Iterator<Item = &'static Definition> {
    let all = setting::ALL.iter().copied();
    all.filter(|setting| is_ceiling(setting))
}

/// Whether `value` surely allows less than the one in `current`.
pub(crate) fn is_lower(setting: &Definition, value: &Value, current: &Settings) -> bool {
    let new = setting::format(value);
    let old = setting::format(&current.show(setting).0);
    if let Kind::Choice(rising) = setting.kind {
        let rank = |choice: &str| rising.iter().position(|it| *it == choice);
        return rank(&new) < rank(&old);
    }
    let profiles = current.show(setting::SCRIPT_PROFILES).0;
    let is_within = match (&*new, &*old) {
        ("none", _) | (_, "all") | ("read" | "net", "readnet") => true,
        ("strict", old) => old != "none" && profiles[old]["tools"] != false,
        _ => false,
    };
    setting.is_among(definitions![SCRIPT_MAX_PERMISSIONS, SCRIPT_PERMISSIONS])
        && new != old
        && is_within
}

fn raises(setting: &Definition, value: &Value, current: &Settings) -> bool {
    is_ceiling(setting) && *value != current.show(setting).0 && !is_lower(setting, value, current)
}

/// Why a request may not put this checked value in the place of the one in `current` or, given none,
/// take it out of a file.
pub fn check_request(
    setting: &Definition,
    value: Option<&Value>,
    current: &Settings,
) -> Result<(), SettingError> {
    let may_raise = value.map_or(is_ceiling(setting), |value| raises(setting, value, current));
    if API_ONLY_LOWERS.refuses(may_raise) {
        return Err(SettingError::RaisesCeiling(setting.key));
    }
    Ok(())
}

/// The user's id. A debug build lets `variable` name another, so that no test needs root.
pub fn own_user(variable: OwnVariable) -> u32 {
    let named = variable.text().filter(|_| cfg!(debug_assertions));
    let named = named.and_then(|it| it.parse().ok());
    named.unwrap_or_else(|| rustix::process::geteuid().as_raw())
}

/// Whether another user owns it, or the link that leads to it.
pub(crate) fn is_foreign(path: &Path) -> bool {
    let user = own_user(MCPX_DEBUG_FILE_USER);
    let found = [fs::symlink_metadata(path), fs::metadata(path)];
    let mut owners = found.iter().flatten().map(MetadataExt::uid);
    OWN_FILES.refuses(owners.any(|owner| owner != user))
}

impl Settings {
    /// Applies a file of higher precedence, with a warning for each ceiling that it may not raise.
    pub(crate) fn overlay_file(&mut self, file: &ConfigFile, mut overriding: Self) -> Vec<String> {
        let mut warnings = Vec::new();
        for setting in ceilings().filter(|_| file.owner == Owner::Project) {
            let value = overriding.show(setting).0;
            if overriding.file_of(setting).is_none() || is_lower(setting, &value, self) {
                continue;
            }
            if !raises(setting, &value, self) {
                // The same words may mean more here, since paths start from their file.
                overriding.unset(setting);
            } else if PROJECT_ONLY_LOWERS.is_enforced() {
                overriding.unset(setting);
                warnings.push(format!(
                    "{file}: `{0}` is ignored, since a project may only tighten it; \
                     `mcpx settings set {0} VALUE --persist user` makes it your own",
                    setting.key
                ));
            }
        }
        self.overlay(&overriding);
        warnings
    }

    /// Applies runtime values. A ceiling among them counts only while it is the lower.
    pub fn overlay_runtime(&mut self, runtime: &Self) {
        let mut runtime = runtime.clone();
        for setting in ceilings() {
            let value = runtime.show(setting).0;
            let is_given = runtime.is_given(setting);
            let is_same = value == self.show(setting).0;
            if is_given && (is_same || API_ONLY_LOWERS.refuses(raises(setting, &value, self))) {
                runtime.unset(setting);
            }
        }
        self.overlay(&runtime);
    }

    /// The project's file that named this address, to which no token or key may then be sent.
    pub fn untrusted_origin(&self, address: &Definition) -> Option<&ConfigFile> {
        let file = self.file_of(address);
        file.filter(|file| NO_SECRET_TO_PROJECT.refuses(file.owner == Owner::Project))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::Config;

    const LEVELS: [&str; 5] = ["off", "advise", "propose", "ask", "run"];

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn the_lowest_ceiling_of_all_files_holds(ranks in prop::collection::vec(0..5_usize, 1..5)) {
            let mut files = vec![ConfigFile::beside("/p/.mcpx.json".into()); ranks.len()];
            files.last_mut().unwrap().owner = Owner::User;
            let texts = ranks.iter().map(|it| json!({ "autonomy.max": LEVELS[*it] }).to_string());
            let config = Config::of_trusted(&files, &Vec::from_iter(texts)).unwrap();
            let lowest = LEVELS[*ranks.iter().min().unwrap()];
            prop_assert_eq!(config.settings.show(setting::AUTONOMY_MAX).0, json!(lowest));
        }
    }
}
