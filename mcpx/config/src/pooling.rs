//! How a server's processes are divided among callers.

use crate::choices::{PoolScope, Sharing};
use crate::setting;
use crate::settings::Settings;

/// A server's own values, in place of the `pool.*` settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pooling {
    pub(crate) sharing: Option<Sharing>,
    pub(crate) scope: Option<PoolScope>,
    pub(crate) max: Option<u32>,
    pub(crate) min: Option<u32>,
}

impl Pooling {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            sharing: self.sharing.or(other.sharing),
            scope: self.scope.or(other.scope),
            max: self.max.or(other.max),
            min: self.min.or(other.min),
        }
    }

    pub fn is_exclusive(&self, settings: &Settings) -> bool {
        let by_default = || settings.get(setting::POOL_SHARING);
        self.sharing.unwrap_or_else(by_default) == Sharing::Exclusive
    }

    pub fn scope(&self, settings: &Settings) -> PoolScope {
        self.scope
            .unwrap_or_else(|| settings.get(setting::POOL_SCOPE))
    }

    /// The most instances. A server's own `min` lifts the setting.
    pub fn max(&self, settings: &Settings) -> usize {
        let by_default = || settings.get(setting::POOL_MAX).max(self.min.unwrap_or(0));
        self.max.unwrap_or_else(by_default) as usize
    }

    pub fn min(&self, settings: &Settings) -> usize {
        let min = self.min.unwrap_or_else(|| settings.get(setting::POOL_MIN));
        self.max(settings).min(min as usize)
    }
}
