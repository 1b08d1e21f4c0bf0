//! `archive`: one build for all the shards.

use std::path::{self, PathBuf};

use super::options::BuildArgs;
use crate::error::{AtPath, Exit, Result};
use crate::suite::Lock;
use crate::{process, suite};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to write the archive. Its name ends in .tar.zst [default: target/ledger/tests.tar.zst]
    #[arg(long, short = 'o', value_name = "FILE")]
    archive_file: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
}

pub(super) fn archive(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = args.build.workspace()?;
    let _lock = Lock::take(&workspace)?;
    let file = match &args.archive_file {
        Some(file) => path::absolute(file).at(file)?,
        None => workspace.ledger_dir().join("tests.tar.zst"),
    };
    suite::archive(&workspace, &args.build.profile, &file).map(|()| Exit::Pass)
}
