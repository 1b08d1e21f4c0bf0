//! Denies writes and connections, where namespaces are refused.

use std::error::Error;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::broker::Broker;
use super::process::limit_descendants;
use super::tracer;
use crate::confine::Ending;
use crate::confine::spec::Spec;
use crate::error::{AtPath, Result};

/// The newest rights that we ask for. An older kernel enforces those that it knows.
const NEWEST: ABI = ABI::V9;
const DEVICES: [&str; 6] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/urandom",
    "/dev/zero",
];

pub(in crate::confine) fn run(
    spec: &Spec,
    writable: &[PathBuf],
    mut command: Command,
) -> Result<Ending> {
    let places = writable.iter().cloned().chain(["/dev/pts".into()]);
    let broker = Broker::install(places.collect(), spec.has_host_network).at("seccomp")?;
    tracer::run(spec, broker, || {
        if let Err(error) = restrict(writable, spec.has_host_network) {
            return error.to_string();
        }
        let error = command.exec();
        format!("{}: {error}", command.get_program().display())
    })
}

fn restrict(writable: &[PathBuf], has_host_network: bool) -> Result<(), Box<dyn Error>> {
    // With no controlling terminal, nothing can write to the user's.
    rustix::process::setsid()?;
    limit_descendants()?;
    let writes = AccessFs::from_write(NEWEST);
    let paths = writable.iter().map(PathBuf::as_path);
    let paths = paths.chain(DEVICES.map(Path::new));
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    required
        .handle_access(AccessFs::from_write(ABI::V1))
        .map_err(|_| "this kernel has no Landlock")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(paths, writes))?
        .restrict_self()?;
    if !has_host_network {
        deny_network()?;
    }
    Ok(())
}

/// Refuses each socket but a Unix stream or a netlink one. Landlock's own rules would let UDP through on most kernels.
fn deny_network() -> Result<(), Box<dyn Error>> {
    let is_not = |family: libc::c_int| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
    };
    let rule = SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?;
    // A datagram reaches any Unix socket with no `connect` to judge.
    let has_value = |position: u8, mask: u64, value: libc::c_int| {
        let masked = SeccompCmpOp::MaskedEq(mask);
        SeccompCondition::new(position, SeccompCmpArgLen::Dword, masked, value as u64)
    };
    let datagram = SeccompRule::new(vec![
        has_value(0, 0xffff, libc::AF_UNIX)?,
        has_value(1, 0xf, libc::SOCK_DGRAM)?,
    ])?;
    let filter = SeccompFilter::new(
        [(libc::SYS_socket, vec![rule, datagram])].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EACCES as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
