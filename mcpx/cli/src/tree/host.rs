//! The commands that register mcpx with a host.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use mcpx_config::registration::{HOSTS, Host};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum HostCommand {
    /// Add `mcpx serve` to a host's config file, and keep the rest of that file as it is
    Add {
        #[command(flatten)]
        target: HostFile,
        /// Arguments for `mcpx serve`, such as --raw
        #[arg(last = true)]
        arguments: Vec<String>,
    },
    /// Take mcpx out of a host's config file
    Remove(HostFile),
}

#[derive(Args)]
pub(crate) struct HostFile {
    /// The editor or agent; `vscode` is another name for `copilot`
    #[arg(value_parser = host())]
    pub(crate) host: &'static Host,
    /// Edit the host's file in this directory, instead of your own
    #[arg(long)]
    pub(crate) project: bool,
}

fn host() -> impl TypedValueParser<Value = &'static Host> {
    let choice = |host: &'static Host| PossibleValue::new(host.name).aliases(host.aliases);
    PossibleValuesParser::new(HOSTS.iter().map(choice)).map(|name| {
        let is_named = |host: &&Host| host.name == name || host.aliases.contains(&name.as_str());
        HOSTS
            .iter()
            .find(is_named)
            .expect("clap has checked the name")
    })
}
