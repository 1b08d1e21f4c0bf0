//! What other MCP hosts write in their files, translated to mcpx's keys and variables.
//!
//! `import` copies such entries to a config file, and `entry` reads those of `.mcp.json` in place.

mod candidate;
pub(crate) mod entry;
pub(crate) mod files;
pub(crate) mod formats;
pub(crate) mod places;
pub(crate) mod references;
mod shapes;
mod switches;
pub(crate) mod text;

use std::cell::RefCell;

use serde_json::Value;

pub use self::candidate::{Candidate, Fields, SkipReason};
pub use self::places::known_files;
use self::references::{Origin, Syntax};
pub(crate) use self::switches::{Switches, is_tool_filter};
use crate::config_file::ConfigFile;
use crate::fault::Result;

/// One entry of a `.mcp.json`, as an import would give it for a file beside that one.
pub(crate) fn in_place(
    name: &str,
    written: &Value,
    file: &ConfigFile,
    switches: &Switches,
) -> Result<Fields> {
    let origin = Origin {
        syntax: Syntax::Dollar,
        file: &file.path,
        project: Some(file.base.clone()),
        here: &file.base,
        target: file,
        copied: RefCell::default(),
        inputs: &Value::Null,
    };
    let (mut fields, mut notes) = entry::map(written, &origin)?;
    switches.apply(name, &mut fields, &mut notes);
    Ok(fields)
}
