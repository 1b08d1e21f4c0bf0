//! Gives each `aliasOf` entry the launch of the server that it names.

use mcpx_wire::{Rule, rule};

use crate::choices::Protocol;
use crate::fault::{Fault, Result};
use crate::server::Server;

/// Refuses an `aliasOf` that leads in a circle, or through too many aliases.
pub(crate) const CHAIN_LIMIT: Rule = rule!("aliases.chain-limit");

/// The longest chain of aliases. Each link takes a frame of the stack.
const MAX_CHAIN: usize = 64;

/// Resolves all aliases. It takes the merged servers, since a target may be in another file.
pub(crate) fn resolve(servers: &mut [Server]) {
    let written = servers.to_vec();
    for server in servers {
        match resolved(server, &written, 0) {
            Ok(resolved) => *server = resolved,
            Err(cause) => server.launch = Err(cause),
        }
    }
}

fn resolved(server: &Server, all: &[Server], depth: usize) -> Result<Server> {
    let Some(name) = &server.alias_of else {
        return Ok(server.clone());
    };
    let bad_target = |problem: String| Fault::rejected("`aliasOf`", problem);
    let own_key = |problem: String| Err(Fault::rejected("it", problem));
    if depth > all.len() {
        return Err(bad_target("leads in a circle".to_owned()));
    }
    if CHAIN_LIMIT.refuses(depth >= MAX_CHAIN) {
        let problem = format!("leads in a circle, or through more than {MAX_CHAIN} aliases");
        return Err(bad_target(problem));
    }
    let by_name = all.iter().find(|server| server.name == *name);
    let target = by_name.or_else(|| all.iter().find(|server| server.namespace == *name));
    let missing = || bad_target(format!("names `{name}`, and there is no such server"));
    let target = resolved(target.ok_or_else(missing)?, all, depth + 1)?;
    if target.disabled {
        return Err(bad_target(format!("names `{name}`, which is disabled")));
    }
    if !server.passed_variables.is_empty() || !server.has_roots {
        let problem = format!("runs as `{name}` does, so set `passEnv` and `roots` there");
        return own_key(problem);
    }
    if ![Protocol::Modern, target.protocol].contains(&server.protocol) {
        return own_key(format!("speaks as `{name}` does, so set `protocol` there"));
    }
    let (pooling, theirs) = (server.pooling.or(target.pooling), target.pooling);
    let idle_timeout = server.idle_timeout.or(target.idle_timeout);
    let shares = (pooling.scope, pooling.sharing) == (theirs.scope, theirs.sharing);
    if shares && (pooling, idle_timeout) != (theirs, target.idle_timeout) {
        let problem =
            format!("uses the instances of `{name}`, so set `max`, `min` and `idleTimeout` there");
        return own_key(problem);
    }
    Ok(Server {
        shares_with: shares.then(|| target.shares_with.unwrap_or(target.name)),
        description: server.description.clone().or(target.description),
        tools: server.tools.over(&target.tools),
        written: target.written,
        launch: target.launch,
        definition: target.definition,
        depends_on_caller: target.depends_on_caller,
        missing_variable: target.missing_variable,
        variables: target.variables,
        has_cwd: target.has_cwd,
        has_roots: target.has_roots,
        protocol: target.protocol,
        call_timeout: server.call_timeout.or(target.call_timeout),
        start_timeout: server.start_timeout.or(target.start_timeout),
        idle_timeout,
        pooling,
        ..server.clone()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Map, json};

    use crate::{Config, ConfigFile};

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn an_alias_works_only_if_its_chain_ends_at_a_command(
            targets in prop::collection::vec(prop::option::of(0..7_usize), 6),
        ) {
            let entries = targets.iter().enumerate().map(|(index, target)| {
                let alias = target.map(|it| json!({ "aliasOf": format!("s{it}") }));
                (format!("s{index}"), alias.unwrap_or(json!({ "command": "x" })))
            });
            let text = json!({ "mcpServers": Map::from_iter(entries) }).to_string();
            let config = Config::of_trusted(&[ConfigFile::beside("/p/.mcpx.json".into())], &[text]);
            for (index, server) in config.unwrap().servers.iter().enumerate() {
                let chain = std::iter::successors(Some(index), |it| *targets.get(*it)?);
                let end = chain.take(8).find(|it| targets.get(*it) == Some(&None));
                prop_assert_eq!(server.launch.is_ok(), end.is_some());
                let owner = end.filter(|end| *end != index).map(|end| format!("s{end}"));
                prop_assert_eq!(&server.shares_with, &owner);
            }
        }
    }
}
