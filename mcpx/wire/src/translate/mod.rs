//! Translation between revisions, as pure functions.
//!
//! Inside the gateway a payload has no envelope, and may use anything that any revision offers.
//! Each edge rewrites what its peer cannot express. Fields that a peer merely does not know stay.

mod content;
mod envelope;
mod questions;
mod tools;

pub use envelope::{
    RESERVED_CODES, Sender, error_for, error_from, request_for, request_from, result_for,
    result_from,
};
pub use questions::{answer_for, answer_from, question_for};

#[cfg(test)]
mod tests;
