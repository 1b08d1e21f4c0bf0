//! The commands about artifacts.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Artifact {
    /// List the artifacts, newest first
    List,
    /// Print an artifact's bytes
    Get {
        /// Its id or URI, or a name for the newest that has it
        id: String,
        /// Write them to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Store a file, and print its id
    Put {
        /// The file, or - for stdin
        file: PathBuf,
        /// Its name [default: that of the file]
        #[arg(long)]
        name: Option<String>,
    },
    /// Delete an artifact
    #[command(visible_alias = "rm")]
    Delete {
        /// Its id or URI
        id: String,
    },
}
