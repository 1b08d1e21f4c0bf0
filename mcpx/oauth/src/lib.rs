//! Credentials for requests to remote servers: fixed ones, or OAuth tokens.
//!
//! `Authorizer` signs the MCP client's requests. `Account` is one server's login, which the CLI
//! makes and ends. All processes share it through a file in the state directory.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod account;
mod authorizer;
mod challenge;
mod device;
mod discovery;
pub mod endpoint;
mod error;
#[cfg(test)]
mod fuzz;
mod jwt;
mod login;
mod pending;
mod redirect;
mod renewal;
mod scopes;
mod token_client;
mod token_store;

pub use account::Account;
pub use authorizer::{Authorizer, fixed_header};
pub use device::DeviceLogin;
pub use error::{Error, LoginError};
pub use login::{Flow, Login};
pub use token_store::LoginId;
