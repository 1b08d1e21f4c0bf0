//! One test for each promise, which checks the whole of its sentence.

mod auth;
pub(crate) mod cli;
mod daemon;
mod relay;
mod upstream;
