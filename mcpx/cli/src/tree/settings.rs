//! The commands that show and edit settings.

use clap::{Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum Settings {
    /// List the settings with their values and sources
    List,
    /// Print a setting's value
    Get {
        /// Such as pool.callTimeout
        key: String,
    },
    /// Change a setting until the daemon stops, or in a config file
    Set {
        /// Such as pool.callTimeout
        key: String,
        /// Such as 30s
        value: String,
        /// Write it to this config file
        #[arg(long, value_name = "PLACE")]
        persist: Option<Place>,
    },
    /// Undo `settings set`
    Unset {
        /// Such as pool.callTimeout
        key: String,
        /// Also remove it from this config file
        #[arg(long, value_name = "PLACE")]
        persist: Option<Place>,
    },
}

#[derive(Subcommand)]
pub(crate) enum Config {
    /// Print the JSON Schema of a config file, for editors
    Schema,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Place {
    User,
    Project,
}

impl From<Place> for mcpx_config::Place {
    fn from(place: Place) -> Self {
        match place {
            Place::User => Self::User,
            Place::Project => Self::Project,
        }
    }
}
