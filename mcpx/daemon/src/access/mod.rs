//! Who may talk to the daemon, and what each caller may then do.
//!
//! The door finds out who calls: the owner, or the bearer of a token. Whatever a bearer then asks
//! for, on any path, is put as a [`Need`] to [`decide`].

mod bearer;
mod decision;
mod door;
mod levels;
mod sight;
mod strangers;

use mcpx_wire::Rule;

pub(crate) use self::bearer::{Bearer, until_lapsed};
pub(crate) use self::decision::{Need, Thing, decide};
pub(crate) use self::door::{OFF_ONLY_ON_LOOPBACK, Peer, Policy, bearer_of, guard, owner_token};
pub(crate) use self::sight::unshared;
pub(crate) use self::strangers::{Admission, Port};

pub(crate) fn rules() -> impl Iterator<Item = Rule> {
    (door::RULES.into_iter())
        .chain(bearer::RULES)
        .chain(decision::RULES)
        .chain([sight::PRIVATE_RESULTS])
        .chain(Thing::ALL.map(Thing::rule))
}
