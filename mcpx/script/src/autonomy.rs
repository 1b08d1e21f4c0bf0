//! The autonomy of code that the caller did not send: recipes, drafts and configured phases.

use mcpx_api::Autonomy;
use mcpx_config::{Settings, Side, Source, setting};
use mcpx_wire::{Rule, rule};

/// Lowers the autonomy that is asked for to `autonomy.max`.
pub const CEILING: Rule = rule!("autonomy.ceiling");

pub struct Grant {
    pub level: Autonomy,
    /// A notice for the user, if the level is lower than was asked for.
    pub lowered: Option<String>,
}

/// The level that applies. Every path asks for it before it shows or runs such code.
pub fn grant(asked: Autonomy, ceiling: Autonomy) -> Grant {
    let is_lowered = CEILING.refuses(asked > ceiling);
    let notice = || format!("autonomy is lowered from `{asked}` to `{ceiling}` by autonomy.max");
    Grant {
        level: if is_lowered { ceiling } else { asked },
        lowered: is_lowered.then(notice),
    }
}

/// Takes out of `settings` each configured phase that may not run, and gives the notices of that.
/// `confirm` puts a question to the user.
pub(crate) fn withhold_hooks(
    settings: &mut Settings,
    side: Side,
    confirm: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let mut notices = Vec::new();
    for phase in [setting::SCRIPT_PREFIX, setting::SCRIPT_SUFFIX] {
        let (code, source) = settings.show(phase);
        let (key, code) = (phase.key, code.as_str().unwrap_or_default());
        // The daemon's own flags and variables are no caller's.
        let is_callers = source == Source::Request
            || side == Side::Local && matches!(source, Source::Flag | Source::Environment);
        if is_callers || code.trim().is_empty() {
            continue;
        }
        let asked = settings.get(setting::HOOKS_AUTONOMY);
        let Grant { level, lowered } = grant(asked, settings.get(setting::AUTONOMY_MAX));
        let question = format!("{code}\nRun this, the configured {key}?");
        let shown = match level {
            Autonomy::Run => continue,
            Autonomy::Ask if confirm(&question) => continue,
            Autonomy::Ask | Autonomy::Propose => format!(":\n{code}"),
            Autonomy::Advise | Autonomy::Off => String::new(),
        };
        let chosen = (level != Autonomy::Off).then(|| format!("hooks.autonomy is `{level}`"));
        let notice = |cause| format!("the configured {key} did not run, since {cause}{shown}");
        notices.extend(lowered.or(chosen).map(notice));
        settings.unset(phase);
    }
    notices
}
