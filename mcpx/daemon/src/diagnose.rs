//! Checks a script's calls against the tools of the servers that it names.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use mcpx_api::{Diagnosis, Diagnostic, DiagnosticKind as Kind, ErrorCode, Severity};
use mcpx_script::diagnose::{self, Call, Fault, Outline, check, closest_name, position, written};
use mcpx_script::resolve_tool;
use mcpx_script::run::Plan;
use mcpx_store::{PreviousDefinition, Store};
use mcpx_upstream::{Item, List, Upstream};
use mcpx_wire::{Rule, rule};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::access::Permission;
use crate::catalog::Catalog;
use crate::failure::{Failure, Result};
use crate::search::hint;

/// Refuses to diagnose a source that is too large.
pub(crate) const SOURCE_LIMIT: Rule = rule!("diagnose.source-limit");
const MAX_DIAGNOSTICS: usize = 100;
const MAX_DIFFERENCES: usize = 5;

/// The limit on parses at once, since each may take a process and much memory.
static PARSERS: Semaphore = Semaphore::const_new(8);

pub(crate) fn check_size(source: &str) -> Result<()> {
    if SOURCE_LIMIT.refuses(source.len() > mcpx_api::MAX_DIAGNOSED_BYTES) {
        let limit = mcpx_api::MAX_DIAGNOSED_BYTES >> 20;
        let cause = format!("the script is larger than the limit of {limit} MiB");
        return Err(Failure::new(ErrorCode::TooLarge, cause));
    }
    Ok(())
}

pub(crate) async fn outline_of(source: &str) -> Outline {
    let (permit, source) = (PARSERS.acquire().await, source.to_owned());
    let parsed = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        diagnose::outline(&source)
    });
    parsed.await.expect("the parser's faults are contained")
}

/// The tools of a server that a script names.
struct Offer<'a> {
    upstream: &'a Upstream,
    tools: Result<Arc<[Item]>>,
    /// The list may be from before an upgrade, so one that refuses a call is fetched afresh, once.
    is_fresh: bool,
    schemas: HashMap<String, Value>,
}

impl Offer<'_> {
    fn refuses(&mut self, call: &Call, script_name: &str) -> bool {
        let Ok(tools) = &self.tools else { return false };
        find(tools, script_name).is_none_or(|tool| {
            let (faults, _) = check(&call.argument, schema_of(tool, &mut self.schemas));
            faults.iter().any(|fault| fault.is_certain)
        })
    }
}

fn schema_of<'a>(tool: &Item, parsed: &'a mut HashMap<String, Value>) -> &'a Value {
    let schema = || tool.definition.get("inputSchema").unwrap_or_default();
    parsed.entry(tool.key.clone()).or_insert_with(schema)
}

fn find<'a>(tools: &'a [Item], script_name: &str) -> Option<&'a Item> {
    let name = resolve_tool(script_name, tools.iter().map(|tool| &*tool.key))?;
    tools.iter().find(|tool| tool.key == name)
}

fn error(kind: Kind, message: String) -> Diagnostic {
    Diagnostic {
        kind,
        message,
        ..Diagnostic::default()
    }
}

fn warning(kind: Kind, message: String) -> Diagnostic {
    let mut diagnostic = error(kind, message);
    diagnostic.severity = Severity::Warning;
    diagnostic
}

/// Only a warning, since one script may be meant for several offers. The sandbox refuses the call.
fn not_offered(call: &Call, ns: &[String]) -> Diagnostic {
    let (name, offered) = (&call.namespace, ns.join(", "));
    let message = format!("this run has no namespace `{name}`, only: {offered}");
    warning(Kind::UnknownNamespace, message)
}

/// Checks scripts against one caller's catalog, and against the history of its tools.
#[derive(Clone, Copy)]
pub(crate) struct Diagnoser<'a> {
    pub(crate) catalog: Catalog<'a>,
    pub(crate) store: &'a Store,
}

impl Diagnoser<'_> {
    /// The warnings to print before a run, or its refusal.
    pub(crate) async fn preflight(self, plan: &Plan) -> Result<String> {
        let (source, ns) = (&plan.source, plan.namespaces.as_deref());
        if !Diagnosis::is_worthwhile(source, ns) {
            return Ok(String::new());
        }
        let verdict = self.diagnose(source, ns).await?.preflight(&plan.label());
        verdict.map_err(|cause| Failure::caused_by(ErrorCode::Unprocessable, cause))
    }

    /// Finds the faults of a script. `ns` are the only namespaces that the run will be offered.
    pub(crate) async fn diagnose(self, source: &str, ns: Option<&[String]>) -> Result<Diagnosis> {
        check_size(source)?;
        let (context, source) = (self.catalog.context, mcpx_script::unfenced(source));
        let outline = outline_of(source).await;
        let syntax = outline.syntax_errors.iter().take(MAX_DIAGNOSTICS);
        let syntax = syntax
            .map(|(offset, cause)| (*offset, error(Kind::Syntax, format!("syntax: {cause}"))));
        let unknown = self.unknown_offers(ns.unwrap_or_default());
        let mut found: Vec<_> = syntax.chain(unknown.map(|warning| (0, warning))).collect();
        let is_offered =
            |name: &str| ns.is_none_or(|all| all.iter().any(|offered| offered == name));

        let names: BTreeSet<_> = outline.calls.iter().map(|call| &*call.namespace).collect();
        let offered = names.into_iter().filter(|name| is_offered(name));
        let named = offered.filter_map(|name| Some((name, context.upstream(name).ok()?)));
        let (names, upstreams): (Vec<_>, Vec<_>) = named.unzip();
        let listing = self.catalog.gather(List::Tools, upstreams).await;
        let offers = listing.0.into_iter().map(|(upstream, tools)| Offer {
            upstream,
            tools,
            is_fresh: false,
            schemas: HashMap::new(),
        });
        let mut offers: HashMap<_, _> = names.into_iter().zip(offers).collect();
        for call in &outline.calls {
            if found.len() >= MAX_DIAGNOSTICS {
                break;
            }
            let diagnostics = match offers.get_mut(&*call.namespace) {
                Some(offer) => self.examine(call, offer, source).await,
                None if is_offered(&call.namespace) => vec![self.unknown_namespace(call, source)],
                None => vec![not_offered(call, ns.unwrap_or_default())],
            };
            found.extend(diagnostics.into_iter().map(|mut diagnostic| {
                diagnostic.tool = call.name();
                if call.is_guarded {
                    diagnostic.severity = Severity::Warning;
                }
                (call.offset, diagnostic)
            }));
            tokio::task::consume_budget().await;
        }

        found.sort_by_key(|(offset, _)| *offset);
        found.truncate(MAX_DIAGNOSTICS);
        let mut diagnostics = Vec::new();
        for (offset, mut diagnostic) in found {
            (diagnostic.line, diagnostic.column) = position(source, offset);
            diagnostics.push(diagnostic);
        }
        Ok(Diagnosis {
            ok: diagnostics.is_empty(),
            diagnostics,
            calls: outline.tools(),
        })
    }

    /// Warnings of unknown names in `--ns`, which would otherwise silently take tools away.
    fn unknown_offers(&self, ns: &[String]) -> impl Iterator<Item = Diagnostic> {
        let known = move || self.catalog.context.namespaces();
        let is_unknown = move |name: &&String| known().all(|other| other != *name);
        let unknown = ns.iter().filter(is_unknown);
        unknown.take(MAX_DIAGNOSTICS).map(move |name| {
            let hint = hint(name, known());
            let message = format!("the offered `{name}` is no namespace; {hint}");
            warning(Kind::UnknownNamespace, message)
        })
    }

    fn unknown_namespace(self, call: &Call, source: &str) -> Diagnostic {
        let known = || self.catalog.context.namespaces();
        let (name, tool) = (&call.namespace, call.tool.as_deref());
        let message = format!("unknown namespace `{name}`; {}", hint(name, known()));
        let fix = closest_name(name, known()).zip(tool);
        Diagnostic {
            fix: fix.map(|(namespace, tool)| written(namespace, tool, &call.argument, source)),
            ..error(Kind::UnknownNamespace, message)
        }
    }

    async fn examine(self, call: &Call, offer: &mut Offer<'_>, source: &str) -> Vec<Diagnostic> {
        let (upstream, Some(script_name)) = (offer.upstream, &call.tool) else {
            return Vec::new();
        };
        if !offer.is_fresh && offer.refuses(call, script_name) {
            offer.is_fresh = true;
            let context = self.catalog.context;
            if let Ok(tools) = upstream.relist(List::Tools, &context.caller).await {
                let tools = context.visible(upstream, List::Tools, tools);
                (offer.tools, offer.schemas) = (Ok(tools), HashMap::new());
            }
        }
        let tools = match &offer.tools {
            Ok(tools) => tools,
            Err(failure) => {
                let message = format!("not checked: {}", failure.message);
                return vec![warning(Kind::Unchecked, message)];
            }
        };
        let mut checked = |tool: &Item| {
            let (faults, mended) = check(&call.argument, schema_of(tool, &mut offer.schemas));
            (faults, written(&call.namespace, &tool.key, &mended, source))
        };
        let Some(tool) = find(tools, script_name) else {
            let known = || tools.iter().map(|tool| &*tool.key);
            let near = closest_name(script_name, known()).and_then(|name| find(tools, name));
            let hint = hint(script_name, known());
            let message = format!("unknown tool `{script_name}`; {hint}");
            let before = self.superseded(upstream, script_name).await;
            let removal = before.filter(|old| old.is_removed);
            return vec![Diagnostic {
                fix: near.map(|tool| checked(tool).1),
                changed: removal.map(|old| format!("the tool was removed at {}", old.changed_at)),
                ..error(Kind::UnknownTool, message)
            }];
        };
        let (faults, fix) = checked(tool);
        if faults.is_empty() {
            return Vec::new();
        }
        let before = self.superseded(upstream, &tool.key).await.map(|before| {
            let schema = before.definition.get("inputSchema").unwrap_or_default();
            (check(&call.argument, &schema).0, change(&before))
        });
        let diagnostics = faults.into_iter().take(MAX_DIAGNOSTICS).map(|fault| {
            let is_same = |old: &Fault| {
                (old.kind, &old.path, old.is_certain) == (fault.kind, &fault.path, fault.is_certain)
            };
            let cause = before.as_ref().filter(|(old, _)| !old.iter().any(is_same));
            let report = if fault.is_certain { error } else { warning };
            Diagnostic {
                fix: Some(fix.clone()),
                changed: cause.map(|(_, change)| change.clone()),
                ..report(fault.kind, fault.message)
            }
        });
        diagnostics.collect()
    }

    /// A tool's previous definition, if the store has one and can be read.
    async fn superseded(self, upstream: &Upstream, tool: &str) -> Option<PreviousDefinition> {
        let permission = Permission::item(upstream, List::Tools, tool);
        self.catalog.context.permit(permission).ok()?;
        let before = self.store.superseded(upstream.pool_namespace(), tool);
        before.await.ok().flatten()
    }
}

fn change(before: &PreviousDefinition) -> String {
    let of_input = before.differences.iter().filter_map(|difference| {
        let path = difference.path.strip_prefix("inputSchema")?;
        let path = path.trim_start_matches('.');
        Some(match (&difference.before, &difference.after) {
            (None, _) => format!("{path} is new"),
            (_, None) => format!("{path} is gone"),
            (Some(old), _) => format!("{path} was {:.60}", old.get()),
        })
    });
    let differences: Vec<_> = of_input.take(MAX_DIFFERENCES).collect();
    let (time, differences) = (&before.changed_at, differences.join("; "));
    format!("the tool's schema changed at {time}: {differences}")
}
