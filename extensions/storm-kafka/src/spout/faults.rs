//! Words a consumer's errors, and tells those that pass from those that end the run.

use std::fmt::Display;

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use storm_core::Fault;

use super::plan::Plan;

pub const ACCEPT_LOSS: &str = "retention or truncation has removed records; to accept that, reset \
                               the group's offsets or use a new group";

pub const SKIP_LOSS: &str = "records may have been lost unread; to accept that and keep the state, \
                             run once with `skip_lost_records` on the spout";

/// The error of one request.
pub fn of(action: &str, error: &KafkaError, plan: &Plan) -> Fault {
    in_words(action, error, error, plan)
}

/// With checkpoints, the group's offsets serve only to show lag, so no commit ends the run.
pub fn of_commit(error: &KafkaError, plan: &Plan) -> Fault {
    if !plan.is_stateful {
        return of("commit offsets", error, plan);
    }
    let remedy = "only the group's lag is out of date; check the brokers, this user's right to the \
                  group, and that it has no members";
    Fault::transient(describe("commit offsets", error, remedy, plan))
}

pub fn fatal(action: &str, cause: &dyn Display, remedy: &str, plan: &Plan) -> Fault {
    Fault::permanent(describe(action, cause, remedy, plan))
}

pub fn in_words(action: &str, error: &KafkaError, cause: &dyn Display, plan: &Plan) -> Fault {
    match remedy(error, plan) {
        Some(remedy) => fatal(action, cause, remedy, plan),
        None => Fault::transient(describe(action, cause, "check the brokers", plan)),
    }
}

/// What a person must do about an error that will not pass.
fn remedy(error: &KafkaError, plan: &Plan) -> Option<&'static str> {
    Some(match error.rdkafka_error_code()? {
        Code::AutoOffsetReset | Code::OffsetOutOfRange if plan.is_stateful => SKIP_LOSS,
        Code::AutoOffsetReset | Code::OffsetOutOfRange if plan.commits => ACCEPT_LOSS,
        Code::AutoOffsetReset | Code::OffsetOutOfRange => {
            "retention or truncation has removed records; run the topology again to read the rest"
        }
        // librdkafka would carry on after the records that it could not read.
        Code::BadCompression | Code::BadMessage | Code::NotImplemented if plan.is_stateful => {
            "records are corrupt or in an unknown format; run again in case they were damaged on \
             the way, or else delete the partition's records up to them and use `skip_lost_records`"
        }
        Code::BadCompression | Code::BadMessage | Code::NotImplemented => {
            "records are corrupt or in an unknown format; run again in case they were damaged on \
             the way, or else reset the group's offsets past them"
        }
        Code::TopicAuthorizationFailed | Code::GroupAuthorizationFailed => {
            "give this user the right to read the topic and the group"
        }
        Code::InconsistentGroupProtocol | Code::InvalidSessionTimeout | Code::InvalidGroupId => {
            "make the group's settings agree with its other members and the brokers"
        }
        Code::FencedInstanceId | Code::UnreleasedInstanceId => {
            "another process has this `group.instance.id`; give each process its own"
        }
        Code::UnknownMemberId if plan.is_bounded => {
            "a bounded run needs the group to itself; stop its members or use another group"
        }
        _ if matches!(error, KafkaError::MessageConsumptionFatal(_)) => {
            "the client cannot recover; run the topology again"
        }
        _ => return None,
    })
}

pub fn describe(action: &str, cause: &dyn Display, remedy: &str, plan: &Plan) -> String {
    let Plan { topics, group, kafka, .. } = plan;
    let brokers = &kafka.brokers;
    format!("cannot {action} ({topics}, group `{group}`, Kafka at {brokers}): {cause}; {remedy}")
}
