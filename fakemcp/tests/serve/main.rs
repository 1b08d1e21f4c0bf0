//! Drives the serve loop in process, over pipes.

mod client;
mod faults;
mod protocol;
mod revisions;
mod scripts;
mod steps;
