//! The two modes of Linux: a throwaway view in namespaces, and denied writes under Landlock.

mod broker;
mod landlock;
mod namespaces;
mod process;
mod tracer;
mod view;

pub(super) use landlock::run as run_with_landlock;
pub(super) use namespaces::run as run_in_namespaces;

pub(super) use view::RECORDS;
