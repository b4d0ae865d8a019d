//! Publishes what a checkpoint holds: a batch and its marker, in one transaction.
//!
//! A shard's name is its transactional id. Claiming the id ends any transaction of an earlier
//! producer, and fences that producer. So the marker that is read next stays true until this
//! producer moves it, or is fenced in turn. After any doubt, a new producer claims and reads again.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::Producer as _;
use storm_core::{Fault, Tuple};
use storm_local::{Advance, Batch, Publisher, Shard, WriteError};

use super::encoded::Encoded;
use super::producer::{self, Failures, Producer};
use super::writer::{KafkaWriter, is_refusal};

/// librdkafka's default for `transaction.timeout.ms`.
const TRANSACTION_TIMEOUT: usize = 60_000;

impl<T: Tuple> Publisher for KafkaWriter<T> {
    async fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        match self.claim(shard).await {
            Ok(marker) => Ok(marker),
            // A setup that has worked may be mended, as rights that were taken away are.
            Err(fault) if fault.is_transient() || self.shard.is_some() => Err(outage(fault)),
            Err(fault) => Err(WriteError::Fatal(fault)),
        }
    }

    async fn publish(
        &mut self,
        batch: Batch<'_, Encoded>,
        Advance { shard, from, to, .. }: Advance<'_>,
    ) -> Result<(), WriteError> {
        if !self.holds(shard) && self.marker(shard).await?.as_deref() != from {
            let cause = "another process has published this task's output";
            return Err(outage(self.describe(cause, "run only one on a store")));
        }
        let limit = self.kafka.number("transaction.timeout.ms").unwrap_or(TRANSACTION_TIMEOUT);
        let began = Instant::now();
        let fault = match self.transact(batch, shard, to).await {
            Ok(outcome) => return outcome,
            Err(fault) => Fault::transient(fault),
        };
        self.disconnect();
        if began.elapsed() < Duration::from_millis(limit as u64) {
            Err(WriteError::Outage(fault))
        } else {
            Err(WriteError::TooSlow(fault))
        }
    }

    async fn forget(&mut self, shard: &Shard) -> Result<(), Fault> {
        if !self.holds(shard) {
            self.claim(shard).await?;
        }
        self.begin()?;
        self.commit(shard, None).await
    }
}

impl<T> KafkaWriter<T> {
    fn holds(&self, shard: &Shard) -> bool {
        self.producer.is_some() && self.shard.as_ref() == Some(shard)
    }

    /// Fences the shard's last producer, and then reads its marker.
    async fn claim(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, Fault> {
        self.disconnect();
        if self.shard.is_none() {
            let (markers, topic) = (self.markers.clone(), self.topic.clone());
            off_task(move || markers.prepare(&topic)).await?;
        }

        let id = format!("{}{shard}", self.id_prefix);
        let producer = producer::connect(&self.kafka, self.largest_batch, Some(&id))?;
        let (claiming, timeout) = (producer.clone(), self.kafka.timeout);
        let claimed = off_task(move || claiming.init_transactions(timeout)).await;
        claimed.map_err(|error| self.cannot_claim(&id, &error))?;

        let (markers, key) = (self.markers.clone(), shard.to_string());
        let marker = off_task(move || markers.read(&key, &id)).await?;
        (self.producer, self.shard) = (Some(producer), Some(shard.clone()));
        Ok(marker)
    }

    /// The outer error leaves the transaction in doubt. After the inner, it will never be committed.
    async fn transact(
        &mut self,
        batch: Batch<'_, Encoded>,
        shard: &Shard,
        marker: &[u8],
    ) -> Result<Result<(), WriteError>, Fault> {
        self.begin()?;
        let failures = self.deliver(batch).await?;
        let Some(error) = failures.errors.values().min_by_key(|error| is_purge(error)) else {
            return self.commit(shard, Some(marker)).await.map(Ok);
        };
        if !failures.errors.values().any(is_refusal) {
            return Err(self.broken(error));
        }
        let aborted = self.call(|producer, timeout| producer.abort_transaction(timeout)).await;
        // A broker's refusal leaves a gap in the producer's sequence numbers.
        if aborted.is_err() || failures.has_undelivered() {
            self.disconnect();
        }
        Ok(Err(self.refusal(batch, failures)))
    }

    fn refusal(&mut self, batch: Batch<'_, Encoded>, failures: Failures) -> WriteError {
        // Each try takes a new producer, so it halves a batch only if it must.
        let named: BTreeSet<_> = failures.lone_invalid().collect();
        let mut errors = failures.errors;
        errors.retain(|_, error| is_refusal(error));
        let (mut guilty, mut doubt) = (Vec::new(), None);
        for (index, fault) in self.judge_all(batch, &errors) {
            if named.contains(&index) {
                guilty.push((index, Fault::permanent(fault)));
            } else if fault.is_transient() {
                doubt = Some(fault);
            } else {
                guilty.push((index, fault));
            }
        }
        match doubt.filter(|_| guilty.is_empty()) {
            Some(fault) if batch.len() > 1 => WriteError::Refused(fault),
            Some(fault) => WriteError::Outage(fault),
            None => WriteError::Partial(guilty),
        }
    }

    fn begin(&self) -> Result<(), Fault> {
        // A connection that broke while it was idle says nothing about this transaction.
        *self.producer().context().last_error.lock() = None;
        self.producer().begin_transaction().map_err(|error| self.broken(&error))
    }

    /// The marker goes last, since other sinks cannot read theirs past one that is uncommitted.
    async fn commit(&mut self, shard: &Shard, marker: Option<&[u8]>) -> Result<(), Fault> {
        let (deliveries, key) = (self.producer().context().clone(), shard.to_string());
        deliveries.expected.store(1, SeqCst);
        if let Err((error, _)) = self.producer().send(self.markers.record(&key, marker)) {
            deliveries.refuse(0, error);
        }
        let failures = self.await_reports(|_| true).await?;
        if let Some(error) = failures.errors.values().next() {
            return Err(if is_purge(error) {
                self.broken(error)
            } else {
                self.markers.failed(error)
            });
        }
        self.call(|producer, timeout| producer.commit_transaction(timeout)).await
    }

    async fn call(&self, call: fn(&Producer, Duration) -> KafkaResult<()>) -> Result<(), Fault> {
        let (producer, timeout) = (self.producer().clone(), self.kafka.timeout);
        off_task(move || call(&producer, timeout)).await.map_err(|error| self.broken(&error))
    }

    fn broken(&self, error: &KafkaError) -> Fault {
        let (cause, remedy) = match self.producer().client().fatal_error() {
            Some((Code::Fenced | Code::ProducerFenced, _)) => (
                "its transaction timed out, or another process took over".to_owned(),
                "its marker will tell which",
            ),
            _ => (
                error.to_string(),
                "check the brokers, that the topic exists, and this user's rights",
            ),
        };
        Fault::transient(self.describe(&cause, remedy))
    }

    fn cannot_claim(&self, id: &str, error: &KafkaError) -> Fault {
        let cause = format!("as for the transactional id `{id}`, {error}");
        let remedy = match error.rdkafka_error_code() {
            Some(Code::TransactionalIdAuthorizationFailed | Code::ClusterAuthorizationFailed) => {
                "let this user write under it, choose another `transactional_id_prefix`, or use \
                 `at_least_once`"
            }
            Some(Code::InvalidTransactionTimeout) => {
                "set `transaction.timeout.ms` within the brokers' `transaction.max.timeout.ms`"
            }
            Some(Code::UnsupportedFeature) => {
                "the brokers have no transactions, so use `at_least_once`"
            }
            _ => {
                let remedy = "check the brokers, and that there are as many as their \
                              `transaction.state.log.replication.factor`";
                return Fault::transient(self.describe(&cause, remedy));
            }
        };
        Fault::permanent(self.describe(&cause, remedy))
    }
}

/// A transaction's first error purges the records that were waiting.
fn is_purge(error: &KafkaError) -> bool {
    matches!(error.rdkafka_error_code(), Some(Code::PurgeQueue | Code::PurgeInflight))
}

fn outage(cause: impl std::fmt::Display) -> WriteError {
    WriteError::Outage(Fault::transient(cause))
}

/// librdkafka's calls block, and the task has input to encode and a kill to heed meanwhile.
async fn off_task<R: Send + 'static>(call: impl FnOnce() -> R + Send + 'static) -> R {
    let outcome = tokio::task::spawn_blocking(call).await;
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
