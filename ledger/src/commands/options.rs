//! The options that several commands share.

use std::path::PathBuf;

use crate::error::Result;
use crate::policy::Workspace;
use crate::suite::Marker;

#[derive(clap::Args)]
pub(super) struct ManifestArgs {
    /// The workspace's Cargo.toml [default: the one around the current directory]
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

impl ManifestArgs {
    /// The workspace as its last run built it, if there is one.
    pub(super) fn find(&self) -> Result<Option<Workspace>> {
        let found = Workspace::find(self.manifest_path.as_deref())?;
        found.map(Marker::restore).transpose()
    }

    pub(super) fn require(&self) -> Result<Workspace> {
        Workspace::require(self.manifest_path.as_deref())
    }
}

/// What to build.
#[derive(clap::Args)]
pub(super) struct BuildArgs {
    /// Build, test and guard only this package
    #[arg(short, long = "package", value_name = "SPEC")]
    packages: Vec<String>,
    /// Build and test every package of the workspace
    #[arg(long)]
    workspace: bool,
    /// Cargo features to turn on, with commas or spaces between
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on every Cargo feature
    #[arg(long)]
    all_features: bool,
    /// Leave the default Cargo features off
    #[arg(long)]
    no_default_features: bool,
    /// The nextest profile
    #[arg(short = 'P', long, env = "NEXTEST_PROFILE", default_value = "default")]
    pub(super) profile: String,
    #[command(flatten)]
    manifest: ManifestArgs,
}

impl BuildArgs {
    pub(super) fn workspace(&self) -> Result<Workspace> {
        let packages = self.packages.iter().map(|it| format!("--package={it}"));
        let features = self.features.iter().map(|it| format!("--features={it}"));
        let switches = [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ];
        let switches = switches.into_iter().filter(|(_, is_on)| *is_on);
        let flags = packages
            .chain(features)
            .chain(switches.map(|(it, _)| it.to_owned()));
        self.manifest.require()?.with_cargo_flags(flags.collect())
    }
}

#[derive(clap::Args)]
pub(super) struct ConfineArgs {
    /// Let hollow runs write anywhere and reach the network. For a machine that you can throw away
    #[arg(long)]
    pub(super) unconfined: bool,
}

/// Whether [`BuildArgs`] gives this to Cargo. A ledger from elsewhere must not add any other option.
pub(super) fn is_build_flag(flag: &str) -> bool {
    let name = flag.split('=').next().unwrap_or_default();
    [
        "--package",
        "--features",
        "--workspace",
        "--all-features",
        "--no-default-features",
    ]
    .contains(&name)
}
