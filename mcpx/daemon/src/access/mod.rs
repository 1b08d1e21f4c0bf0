//! Who may talk to the daemon, and what each caller may then do.
//!
//! `authentication` finds out who calls: the owner, or the bearer of a token. Whatever a bearer
//! then asks for, on any path, is put as a [`Permission`] to [`decide`].

mod authentication;
mod bearer;
mod decision;
mod unauthenticated;

pub(crate) use self::authentication::{
    Authenticator, OFF_ONLY_ON_LOOPBACK, Peer, Policy, bearer_of, owner_token,
};
pub(crate) use self::bearer::{Bearer, until_invalid};
pub(crate) use self::decision::{Owned, Permission, decide};
pub(crate) use self::unauthenticated::Port;
