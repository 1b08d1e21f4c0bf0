//! The tests that claim the requirements in `audit/requirements/`.

mod authorization;
mod base;
mod extensions;
mod offerings;
mod questions;
pub mod route;
mod transports;
