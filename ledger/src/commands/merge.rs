//! `merge`: joins shards. A missing one is no fault here, since merged files merge again.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use crate::error::{AtPath, Exit, Result};
use crate::files;
use crate::format::load;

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
    match &args.output {
        Some(path) => files::write_with(path, |out| merged.write(out))?,
        None => {
            let mut out = BufWriter::new(io::stdout());
            (merged.write(&mut out).and_then(|()| out.flush())).at("standard output")?;
        }
    }
    Ok(Exit::Pass)
}
