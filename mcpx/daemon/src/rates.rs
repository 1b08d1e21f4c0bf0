//! How often one caller may call tools, and ask for completions.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use mcpx_api::ErrorCode;
use mcpx_config::{Setting, setting};
use mcpx_upstream::Caller;
use mcpx_wire::{Rule, rule};

use crate::failure::{Failure, Result};

const MINUTE: Duration = Duration::from_secs(60);

/// Refuses a caller's tool calls past `rate.calls` a minute.
const CALL_RATE: Rule = rule!("calls.rate-limit");
/// Refuses a caller's completions past `rate.completions` a minute.
const COMPLETION_RATE: Rule = rule!("completions.rate-limit");

pub(crate) struct Rate {
    rule: Rule,
    setting: &'static Setting<u32>,
    what: &'static str,
}

pub(crate) const CALLS: Rate = Rate {
    rule: CALL_RATE,
    setting: setting::RATE_CALLS,
    what: "tool calls",
};

pub(crate) const COMPLETIONS: Rate = Rate {
    rule: COMPLETION_RATE,
    setting: setting::RATE_COMPLETIONS,
    what: "completions",
};

/// The key of a rate's setting, and a token's id or `None` for the owner.
type Account = (&'static str, Option<String>);

/// When each allowance is whole again. It holds a minute's worth, and refills evenly.
#[derive(Default)]
pub(crate) struct Allowances(Mutex<HashMap<Account, Instant>>);

impl Allowances {
    /// Takes one request from the caller's allowance. One that is refused costs nothing.
    pub(crate) fn spend(&self, caller: &Caller, rate: &Rate) -> Result<()> {
        let limit = caller.settings.get(rate.setting);
        let Some(cost) = MINUTE.checked_div(limit) else {
            return Ok(());
        };
        let (key, what) = (rate.setting.key, rate.what);
        let account = (key, caller.token.clone());
        let mut allowances = self.0.lock().unwrap();
        let (now, whole) = (Instant::now(), allowances.get(&account).copied());
        let owed = whole.map_or(Duration::ZERO, |at| at.saturating_duration_since(now)) + cost;
        if rate.rule.refuses(owed > MINUTE) {
            let wait = (owed - MINUTE).as_secs() + 1;
            let cause = format!("too many {what}: {key} allows {limit} a minute; wait {wait}s");
            return Err(Failure::new(ErrorCode::RateLimited, cause));
        }
        if whole.is_none() {
            allowances.retain(|_, whole| *whole > now);
        }
        allowances.insert(account, now + owed);
        Ok(())
    }
}
