//! What a run starts from, and whether it may.

use std::collections::BTreeSet;

use storm_core::checkpoint::Policy;
use storm_core::engine::StateKind;
use storm_core::topology::Graph;

use super::client::Client;
use super::load::{Loaded, Loader};
use super::manifest::{Manifest, State};
use super::savepoint;
use crate::connector::sink::Progress;
use crate::error::RunError;

/// A topology that would start on a store.
pub struct Heir<'a> {
    pub client: &'a Client,
    pub policy: &'a Policy,
    pub graph: &'a Graph,
}

impl Heir<'_> {
    /// Fails unless the checkpoint is of this owner, and each of its components is accounted for.
    pub fn check(&self, origin: &Manifest) -> Result<(), RunError> {
        let (Self { policy, graph, .. }, store) = (self, self.client.name());
        if let Some(saved) = origin.owner.clone().filter(|it| Some(it) != policy.owner.as_ref()) {
            return Err(RunError::OtherOwner { store, saved, given: policy.owner.clone() });
        }
        let unclaimed = origin.states.iter().filter(|((component, _), State { spec, .. })| {
            graph.position(component).is_none()
                && !spec.is_annotation()
                && !policy.discards(component, spec.parameter())
        });
        let unclaimed: BTreeSet<_> =
            unclaimed.map(|((component, _), _)| component.clone()).collect();
        match unclaimed.is_empty() {
            true => Ok(()),
            false => Err(RunError::UnclaimedState { store, components: Vec::from_iter(unclaimed) }),
        }
    }

    /// What is dropped with a component that has gone, and the discards that name nothing. Those are
    /// no error, since a discard that has done its work is one of them at the next start.
    pub fn remarks(&self, origin: &Manifest) -> Vec<String> {
        let Self { policy, graph, .. } = self;
        let saved =
            origin.states.iter().map(|((component, _), it)| (&**component, it.spec.parameter()));
        let declared = graph.components.iter().flat_map(|component| {
            component.states.iter().chain(&[""]).map(|&state| (&*component.name, state))
        });
        let known: Vec<_> = saved.chain(declared).collect();
        let remark = |name: &String| {
            let is_named = |&&(component, state): &&(&str, &str)| {
                name == component || *name == format!("{component}.{state}")
            };
            match known.iter().find(is_named) {
                None => Some(format!(
                    "`Checkpoints::discard({name:?})` names nothing in the topology or the store; \
                     correct it, or remove it if it has done its work"
                )),
                Some((component, _)) if graph.position(component).is_none() => {
                    Some(format!("`{name}` is discarded, as the topology no longer has it"))
                }
                Some(_) => None,
            }
        };
        policy.discarded.iter().filter_map(remark).collect()
    }

    /// The savepoint, as it is to take the place of `latest`, and the sinks whose output is repeated.
    pub async fn go_back(
        &self,
        name: &str,
        latest: &Manifest,
    ) -> Result<(Manifest, Vec<String>), RunError> {
        let mut savepoint = savepoint::named(self.client, name).await?;
        let is_connector = |component: &str, state: &State| {
            state.spec.kind == StateKind::Connector && self.graph.position(component).is_some()
        };
        let mut loader = Loader::new(self.client);
        let then = loader.load_whole(&savepoint, is_connector).await?;
        let now = loader.load_whole(latest, is_connector).await?;
        let progress = |loaded: &Loaded, component: &str| {
            let logs = loaded.get(component).into_iter().flatten().flat_map(|state| &state.logs);
            Progress::of(logs.flatten())
        };
        let names = self.graph.components.iter().map(|component| component.name.to_string());
        let sinks: Vec<_> = names.filter(|it| progress(&then, it) != progress(&now, it)).collect();
        if !sinks.is_empty() && !self.policy.repeats_output {
            let (store, savepoint) = (self.client.name(), name.to_owned());
            return Err(RunError::BehindSinks { store, savepoint, sinks });
        }
        // A sink with no state begins a new series, for which its markers so far count for nothing.
        savepoint.states.retain(|(component, _), state| {
            !(sinks.contains(component) && is_connector(component, state))
        });
        Ok((savepoint, sinks))
    }
}
