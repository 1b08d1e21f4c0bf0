//! An isolated world for one end-to-end test: directories, config, fake servers, clients, clean-up.
//!
//! ```no_run
//! use mcpx_harness::{Fake, World};
//!
//! let world = World::with_server(Fake::tools(["get_a", "get_b", "get_c"]));
//! let found = world.mcpx(["search", "get", "--json"]).env("MCPX_SEARCH_LIMIT", "2").json();
//! assert_eq!(found.as_array().unwrap().len(), 2);
//! ```
//!
//! Everything here panics on failure, and every wait has a deadline. The harness's own work runs
//! inside [`setup`], so the ledger never takes its failure for a test noticing something.
//!
//! This crate is internal and offers no stable Rust API.

mod client;
mod daemon;
mod failure_report;
mod fake;
mod json;
mod layout;
mod mock;
mod oauth;
mod process;
mod proxy;
mod revisions;
mod run;
mod upstream;
mod wait;
mod watchdog;
mod world;

pub use coverage_ledger_probe::testing::{claim, gap, setup};
pub use fakemcp::record::Event;
pub use fakemcp::revision::Revision;
pub use fakemcp::script::{Level, Question, Script, Step, TaskSupport, filler};
pub use predicates::prelude::*;
pub use predicates::str::{contains, is_empty};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};

pub use client::body::{Body, Events};
pub use client::http::{Http, Request, Response};
pub use client::mcp::Mcp;
pub use client::message::Message;
pub use daemon::Via;
pub use fake::{Fake, Item, Transport};
pub use json::raw;
pub use layout::{ANY_PORT, fakemcp_path, mcpx_path};
pub use mock::{MockRequest, MockServer, NO_RESPONSE, json_response};
pub use oauth::{consent, visit};
pub use process::{Process, signal};
pub use run::Run;
pub use upstream::Upstream;
pub use wait::{DEADLINE, wait_for, wait_until};
pub use world::World;
