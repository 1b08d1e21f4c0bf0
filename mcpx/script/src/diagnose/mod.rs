//! Finds a script's tool calls on its syntax tree, and checks them against the tools' schemas.

mod argument;
mod check;
mod isolate;
mod outline;
mod walk;

pub use self::argument::Argument;
pub use self::check::{Fault, check};
pub use self::isolate::{outline, serve_if_asked};
pub use self::outline::{Call, Outline, written};
pub use crate::names::closest_name;
pub use crate::protocol::position;

#[cfg(test)]
mod tests;
