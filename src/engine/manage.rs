//! What a user does outside any session: keys, models, rules and health.

mod config_audit;

use std::path::PathBuf;
use std::sync::Arc;

use super::{Engine, Resolved, Workspace};
use crate::config::{Effect, canonical_action, check_action};
use crate::permission::{Access, Containment, Verdict};
use crate::provider::{self, BUILTIN, Protocol, Providers, catalog, credentials};
use crate::session::{Failure, Selection};

pub struct ModelInfo {
    pub reference: String,
    pub window: Option<u64>,
    /// US dollars per million tokens in and out.
    pub price: Option<(f64, f64)>,
    pub efforts: Vec<String>,
    pub is_default: bool,
}

/// The model that a new session would use.
pub struct Connection {
    pub reference: String,
    pub protocol: &'static str,
    pub origin: String,
    pub window: u64,
    pub reachability: Result<(), String>,
}

/// The id and name of each provider that needs only a key.
pub fn known_providers() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILTIN.iter().map(|provider| (provider.id, provider.name))
}

impl Engine {
    /// Returns the file that holds it.
    pub fn save_key(&self, provider: &str, key: &str) -> Result<PathBuf, Failure> {
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::invalid(
                "That does not look like a key: it is empty, or has a space or a special character.",
            ));
        }
        credentials::save(&self.dirs, provider, key).map_err(Failure::internal)?;
        Ok(credentials::own_file(&self.dirs))
    }

    /// Forgets one provider's saved key, or all. Returns how many went.
    pub fn forget_keys(&self, provider: Option<&str>) -> Result<usize, Failure> {
        credentials::forget(&self.dirs, provider).map_err(Failure::internal)
    }

    /// Returns how many providers the catalog has.
    pub async fn refresh_catalog(&self) -> Result<usize, Failure> {
        catalog::refresh(&self.dirs).await.map_err(Failure::internal)
    }

    /// The store's path, and whether it is sound.
    pub async fn check_store(&self) -> (PathBuf, Result<(), Failure>) {
        let verdict = self
            .store
            .check()
            .await
            .and_then(|verdict| if verdict == "ok" { Ok(()) } else { Err(Failure::internal(verdict)) });
        (self.store.path().to_owned(), verdict)
    }
}

impl Resolved {
    /// Each provider that has a key, and where the key comes from.
    pub fn key_sources(&self) -> Vec<(String, String)> {
        self.providers.key_sources()
    }

    /// Whether a prompt would find a model to go to.
    pub fn check_model(&self) -> Result<(), Failure> {
        let (model, _) = self.default_model().ok_or_else(Providers::no_model)?;
        self.providers.check(&model)
    }

    fn default_model(&self) -> Option<(String, Option<String>)> {
        self.model_in_force(&Selection::default(), self.agents.default_agent().map(Arc::as_ref))
    }

    pub async fn connection(&self) -> Result<Connection, Failure> {
        let (reference, variant) = self.default_model().ok_or_else(Providers::no_model)?;
        let model = self.providers.resolve(&reference, variant.as_deref(), &Default::default()).await?;
        let protocol = match model.protocol {
            Protocol::Anthropic => "Anthropic Messages",
            Protocol::Responses => "OpenAI Responses",
            Protocol::Chat => "Chat Completions",
        };
        let origin = model.url.origin().ascii_serialization();
        Ok(Connection {
            reference,
            protocol,
            origin,
            window: model.window,
            reachability: provider::probe(&model).await,
        })
    }
}

impl Workspace {
    /// The config as it is on disk, with no local server asked.
    pub async fn inspect(&self) -> Resolved {
        self.read(None).await
    }

    pub async fn models(&self) -> Result<Vec<ModelInfo>, Failure> {
        let mut resolved = self.read(None).await;
        resolved.check()?;
        resolved.providers.discover(&[]).await;
        let default = resolved.default_model().map(|(model, _)| model);
        resolved.providers.discover_all().await;
        let describe = |listing: provider::Listing| ModelInfo {
            is_default: Some(&listing.reference) == default.as_ref(),
            price: listing.price.map(|price| (price.input, price.output)),
            reference: listing.reference,
            window: listing.window,
            efforts: listing.efforts,
        };
        let models: Vec<ModelInfo> = resolved.providers.listings(true).into_iter().map(describe).collect();
        if models.is_empty() { Err(Providers::no_model()) } else { Ok(models) }
    }

    /// The verdicts that a call would get, the strictest first.
    pub async fn explain(&self, agent: Option<String>, action: &str, resource: &str) -> Result<Vec<Verdict>, Failure> {
        check_action(action).map_err(Failure::invalid)?;
        let resolved = self.read(None).await;
        resolved.check()?;
        self.approvals().await?;
        let agent = resolved.agent_in_force(&Selection { agent, ..Selection::default() })?;
        let policy = self.policy(&resolved.config, agent, &[]);
        let location = policy.folders.locate(resource);
        let mut verdicts = match canonical_action(action) {
            "bash" => policy.command(resource, &policy.folders.locate("."), Containment::here(false)).verdicts,
            "read" => policy.file(Access::Read, &location),
            "edit" => policy.file(Access::Edit, &location),
            "external_directory" => Vec::from_iter(policy.outside(Access::Edit, &location)),
            other => vec![policy.judge(other, resource)],
        };
        if verdicts.is_empty() {
            verdicts.push(Verdict { effect: Effect::Allow, ..Verdict::ask(action, resource, "no rule applies to it") });
        }
        verdicts.sort_by_key(|verdict| std::cmp::Reverse(verdict.effect));
        verdicts.dedup_by_key(|verdict| verdict.explain());
        Ok(verdicts)
    }
}
