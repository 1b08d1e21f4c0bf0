//! The skills extension: mcpx's own skills, and those of the servers.
//!
//! Only URIs are ever rewritten, so a server's digests still verify.

mod directory;
mod own;

use std::collections::HashSet;

use futures_util::future::join_all;
use mcpx_api::{resource_uri, split_resource_uri};
use mcpx_upstream::Upstream;
use mcpx_wire::{Method, Object, RpcError, Rule, meta, method, rule};

use super::Answer;
use crate::access::Permission;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::skill_integrity::{self, FILE_MATCHES_ENTRY, files_of};

/// Stops reading a server's list of skills after too many pages or bytes.
pub(super) const PAGE_LIMIT: Rule = rule!("skills.page-limit");
const MAX_PAGES: usize = 1000;
/// The size limit of a list of skills, all of which the caller gets in one message.
const MAX_LIST_BYTES: usize = mcpx_wire::MAX_MESSAGE_BYTES;

pub(super) const POINTER: &str = "The skill skill://mcpx/SKILL.md says more.";

/// The skills that one caller is offered.
pub(super) struct Skills<'a> {
    pub(super) gateway: &'a Gateway,
    pub(super) upstreams: &'a [&'a Upstream],
    /// Whether this is pass-through, where servers' skills keep their URIs and mcpx adds none.
    pub(super) is_passthrough: bool,
}

impl<'a> Skills<'a> {
    /// The settings to declare, if there can be any skill.
    pub(super) async fn extension(&self) -> Option<Object> {
        let declared = || join_all(self.upstreams.iter().map(|server| self.settings_of(server)));
        let has_skills = !self.is_passthrough || declared().await.iter().any(Option::is_some);
        has_skills.then(|| Object::new().with("directoryRead", &true))
    }

    pub(super) async fn handle(&self, method: &Method, params: Object) -> Answer {
        if *method == method::SKILLS_LIST {
            return self.list(&params).await;
        }
        let uri = params.text("uri");
        let uri = uri.ok_or_else(|| invalid("`uri` must be a string"))?;
        let unknown = || invalid(&format!("`{uri}` is unknown to {}", method.name));
        let cursor = params.text("cursor");
        if !self.is_passthrough && uri.starts_with(own::SCHEME) {
            if *method == method::SKILLS_GET {
                return Ok(Object::new().with("skill", own::entry(&uri).ok_or_else(unknown)?));
            }
            return directory::page(own::uris(), &uri, cursor.as_deref())?.ok_or_else(unknown);
        }

        let (upstream, own_uri) = self.route(&uri).await.ok_or_else(unknown)?;
        let settings = self.settings_of(upstream).await.ok_or_else(unknown)?;
        let result = if *method == method::SKILLS_GET || settings.get("directoryRead") == Some(true)
        {
            let params = params.with("uri", &own_uri);
            let result = upstream.request(method, params, &self.gateway.caller).await;
            result.map_err(Failure::of(upstream))?
        } else {
            // mcpx declares directories for all servers, so this one's come from its manifests.
            let entries = self.entries_of(upstream).await;
            let files: Vec<_> = entries.iter().flat_map(files_of).collect();
            let files = files.iter().map(String::as_str);
            directory::page(files, &own_uri, cursor.as_deref())?.ok_or_else(unknown)?
        };
        let result = result.map("skill", |skill| self.offered_skill(upstream, skill));
        Ok(result.map_each("resources", |resource| self.offered(upstream, resource)))
    }

    /// The result of `resources/read` for a file of mcpx's own skills.
    pub(super) fn read(&self, uri: &str) -> Option<Object> {
        own::read(uri).filter(|_| !self.is_passthrough)
    }

    /// Refuses a file that contradicts its skill's entry, even once that is fetched afresh.
    pub(super) async fn verify(&self, upstream: &Upstream, uri: &str, read: &Object) -> Answer<()> {
        let entries = &self.gateway.daemon.skills;
        let held = entries.of(&upstream.config.namespace, uri);
        let Some(held) = held.filter(|skill| skill_integrity::mismatch(skill, uri, read).is_some())
        else {
            return Ok(());
        };
        let params = Object::new().with("uri", &held.raw("uri"));
        let request = upstream.request(&method::SKILLS_GET, params, &self.gateway.caller);
        let fresh: Option<Object> = request.await.ok().and_then(|result| result.get("skill"));
        match skill_integrity::mismatch(fresh.as_ref().unwrap_or(&held), uri, read) {
            Some(what) if FILE_MATCHES_ENTRY.is_enforced() => {
                let server = &upstream.config.name;
                let cause =
                    format!("server `{server}` sent {uri} with another {what} than it lists");
                Err(RpcError::new(RpcError::INTERNAL, cause))
            }
            _ => Ok(()),
        }
    }

    /// The first server that has a skill at, above or below this URI of its own.
    pub(super) async fn owner_of(&self, uri: &str) -> Option<&'a Upstream> {
        for upstream in self.upstreams {
            let entries = self.entries_of(upstream).await;
            let root_of =
                |skill: &Object| Some(skill.text("uri")?.strip_suffix("SKILL.md")?.to_owned());
            let mut roots = entries.iter().filter_map(root_of);
            let directory = format!("{uri}/");
            if roots.any(|root| directory.starts_with(&root) || root.starts_with(&directory)) {
                return Some(upstream);
            }
        }
        None
    }

    async fn list(&self, params: &Object) -> Answer {
        if params.text("cursor").is_some() {
            return Err(invalid("unknown cursor: the skills are one page"));
        }
        let own = (!self.is_passthrough).then(|| own::ENTRIES.clone());
        let mut skills = own.unwrap_or_default();
        let listed = join_all(self.upstreams.iter().map(|server| self.entries_of(server))).await;
        for (upstream, entries) in self.upstreams.iter().zip(listed) {
            let offer = |skill| self.offered_skill(upstream, skill);
            skills.extend(entries.into_iter().map(offer));
        }
        let mut taken = HashSet::new();
        skills.retain(|skill| taken.insert(skill.text("uri")));
        Ok(Object::new().with("skills", &skills))
    }

    /// The server that a caller's URI means, and that server's own URI.
    async fn route(&self, uri: &str) -> Option<(&'a Upstream, String)> {
        if !self.is_passthrough {
            let (namespace, own_uri) = split_resource_uri(uri)?;
            let mut upstreams = self.upstreams.iter();
            let upstream = upstreams.find(|server| server.config.namespace == namespace)?;
            return Some((upstream, own_uri));
        }
        if let [only] = self.upstreams {
            return Some((only, uri.to_owned()));
        }
        if let Some(owner) = self.owner_of(uri).await {
            return Some((owner, uri.to_owned()));
        }
        // A server need not list every skill that it has.
        for upstream in self.upstreams {
            if self.settings_of(upstream).await.is_some() {
                return Some((upstream, uri.to_owned()));
            }
        }
        None
    }

    async fn settings_of(&self, upstream: &Upstream) -> Option<Object> {
        let permission = Permission::WholeServer(&upstream.config.namespace);
        self.gateway.permit(permission).ok()?;
        let info = upstream.server_info(&self.gateway.caller).await.ok()?;
        meta::extension(&info.capabilities, meta::SKILLS_EXTENSION)
    }

    /// A server's skills, from all pages. A failure is logged, and hides no other server's.
    async fn entries_of(&self, upstream: &Upstream) -> Vec<Object> {
        let (mut entries, mut cursors, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let mut next = self.settings_of(upstream).await.map(|_| Object::new());
        let warn = |cause: &str| {
            let message = format!("cannot list skills: {cause}");
            let store = &self.gateway.daemon.store;
            store.warn(Some(&upstream.config.namespace), &message);
        };
        while let Some(params) = next.take() {
            if PAGE_LIMIT.refuses(cursors.len() >= MAX_PAGES || bytes > MAX_LIST_BYTES) {
                let size = MAX_LIST_BYTES >> 20;
                let cause = format!("only the first {MAX_PAGES} pages or {size} MiB are read");
                warn(&cause);
                break;
            }
            let request = upstream.request(&method::SKILLS_LIST, params, &self.gateway.caller);
            match request.await {
                Ok(page) => {
                    let parts = ["skills", "nextCursor"].map(|key| page.raw(key));
                    let parts = parts.into_iter().flatten();
                    bytes += parts.map(|part| part.get().len()).sum::<usize>();
                    entries.extend(page.get::<Vec<Object>>("skills").unwrap_or_default());
                    let cursor = page.raw("nextCursor").filter(|cursor| {
                        cursor.get().starts_with('"') && cursors.insert(cursor.to_string())
                    });
                    next = cursor.map(|cursor| Object::new().with("cursor", &cursor));
                }
                Err(error) => warn(&upstream.describe_error(&error)),
            }
        }
        entries
    }

    fn offered_skill(&self, upstream: &Upstream, skill: Object) -> Object {
        let entries = &self.gateway.daemon.skills;
        entries.hold(&upstream.config.namespace, &skill);
        self.offered(upstream, skill)
    }

    /// A skill's entry or a resource, under the URIs by which the caller can ask for it.
    fn offered(&self, upstream: &Upstream, item: Object) -> Object {
        let qualify = |item: Object| match item.text("uri").filter(|_| !self.is_passthrough) {
            Some(uri) => item.with("uri", &resource_uri(&upstream.config.namespace, &uri)),
            None => item,
        };
        qualify(item).map_each("resources", qualify)
    }
}

fn invalid(cause: &str) -> RpcError {
    RpcError::new(RpcError::INVALID_PARAMS, cause)
}
