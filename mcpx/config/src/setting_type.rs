//! The Rust types of settings. A value is converted once, when a source gives it.

use std::any::Any;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use bytesize::ByteSize;
use mcpx_api::Autonomy;
use serde_json::{Map, Value};

use crate::choices::{AuthMode, PoolScope, Sharing};
use crate::endpoint::Endpoint;
use crate::kind::format;
use crate::timeout::Timeout;

/// The value of a `Setting<T>`, which is a `T`.
pub(crate) type Typed = Arc<dyn Any + Send + Sync>;

/// A type that a setting can have.
pub trait SettingType: Clone + PartialEq + Send + Sync + 'static {
    /// Converts a value that the setting's `Kind` has accepted. `None` is a fault of the table.
    fn convert(checked: &Value) -> Option<Self>;
}

pub(crate) fn convert<T: SettingType>(checked: &Value) -> Typed {
    Arc::new(T::convert(checked).expect("the setting's type fits its kind"))
}

macro_rules! conversions {
    ($($($type:ty),+ => $convert:expr;)*) => {
        $($(impl SettingType for $type {
            fn convert(checked: &Value) -> Option<Self> {
                let convert: fn(&Value) -> Option<Self> = $convert;
                convert(checked)
            }
        })+)*
    };
}

conversions! {
    Autonomy, Timeout, IpAddr, String, bool, u32 => |value| format(value).parse().ok();
    Option<u16>, Option<Endpoint> => |value| Some(format(value).parse().ok());
    Vec<String>, Vec<PathBuf>, Map<String, Value> => |value| serde_json::from_value(value.clone()).ok();
    u64 => |value| format(value).parse().ok().map(|size: ByteSize| size.as_u64());
    AuthMode, PoolScope, Sharing => |value| Self::named(value.as_str()?);
}

#[cfg(test)]
mod tests {
    use crate::setting::{self, Kind};

    #[test]
    fn each_default_and_each_choice_converts_to_its_settings_type() {
        for definition in setting::ALL {
            let choices = match definition.kind {
                Kind::Choice(choices) => choices,
                _ => &[],
            };
            let of_default = (*(definition.convert)(&definition.default_value())).type_id();
            for choice in choices {
                assert_eq!(
                    (*(definition.convert)(&(*choice).into())).type_id(),
                    of_default
                );
            }
        }
    }
}
