//! `merge`: joins shards. A missing one is no fault here, since merged files merge again.

use std::path::PathBuf;

use crate::error::{Error, Exit, Result};
use crate::files;
use crate::format::{Evidence, load};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ledgers, or files of bare lines
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where to write the merged ledger [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn merge(args: &Args) -> Result<Exit> {
    let merged = load(&args.files)?.sound()?.evidence;
    if matches!(&merged, Evidence::Recorded(ledger) if ledger.is_of_changes) {
        return Err(Error::Incomplete(
            "`run --changed` wrote this ledger, so it is no shard".into(),
        ));
    }
    match &args.output {
        Some(path) => files::write_with(path, |out| merged.write(out))?,
        None => files::print_with(|out| merged.write(out))?,
    }
    Ok(Exit::Pass)
}
