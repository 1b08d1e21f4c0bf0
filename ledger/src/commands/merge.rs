//! `merge`: joins shards. A missing one is no fault here, since merged files merge again.

use std::path::PathBuf;

use crate::error::{Exit, Result};
use crate::files;
use crate::format::load;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ledgers, or files of bare lines
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where to write the merged ledger
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub(super) fn merge(args: &Args) -> Result<Exit> {
    let merged = load(&args.files)?.sound()?.evidence;
    files::write_with(&args.output, |out| merged.write(out))?;
    Ok(Exit::Pass)
}
