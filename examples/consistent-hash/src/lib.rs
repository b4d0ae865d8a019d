//! A custom grouping for any tuple type, in a crate that depends on `storm-core` alone.
//!
//! Like `fields(..)`, [`ConsistentHash`] sends equal keys to the same task. But when a bolt is
//! submitted again with `n` tasks in place of `n - 1`, only about `1/n` of the keys move, all of
//! them to the new task. That suits tasks that keep a cache or a shard by their index.
//!
//! ```
//! use consistent_hash::ConsistentHash;
//! use storm_local::Reliable;
//! use storm_macros::{bolt, topology, tuple};
//!
//! #[tuple]
//! struct Visit {
//!     page: String,
//! }
//! # #[derive(Clone)]
//! # struct Cache;
//! # #[bolt]
//! # impl Cache {
//! #     fn execute(&mut self, _visit: Visit) {}
//! # }
//!
//! let topology = topology! {
//!     spout visits = Reliable::iter([Visit { page: "/".into() }]);
//!     bolt cache(executors = 4) = Cache;
//!
//!     visits => cache by custom(ConsistentHash::on("page"));
//! };
//! ```

mod ring;

use storm_core::grouping::GroupingSpec;
use storm_core::prelude::*;

use crate::ring::Ring;

/// Routes each tuple by the place of one of its fields on a hash ring.
///
/// The field is named at run time, so mistakes end the run: an unknown name before any tuple
/// flows, and a type that is no [`Key`] at the first tuple.
#[derive(Clone, Debug)]
pub struct ConsistentHash {
    field: &'static str,
    /// Looked up once, so that `choose` compares no names.
    position: usize,
    ring: Ring,
}

impl ConsistentHash {
    /// Groups by the field called `field`.
    pub fn on(field: &'static str) -> Self {
        Self { field, position: 0, ring: Ring::default() }
    }
}

impl<T: Tuple> Grouping<T> for ConsistentHash {
    fn prepare(&mut self, _: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        let names: Vec<_> = T::FIELDS.iter().map(|field| field.name).collect();
        self.position = names.iter().position(|&name| name == self.field).ok_or_else(|| {
            let (field, tuple) = (self.field, subscription.stream.tuple_type);
            Fault::new(format!("`{tuple}` has no field `{field}`; group by one of {names:?}"))
        })?;
        self.ring = Ring::new(subscription.targets.len());
        Ok(())
    }

    fn choose(&mut self, tuple: &T, chosen: &mut Chosen) {
        let Some(hash) = tuple.field_at(self.position).and_then(|field| field.key_hash()) else {
            panic!(
                "field `{}` is of type `{}`, which cannot be a key; group by an integer, a string \
                 or another type that implements `Key`",
                self.field,
                T::FIELDS[self.position].type_name
            );
        };
        chosen.add(self.ring.owner(hash));
    }

    fn describe(&self) -> GroupingSpec {
        let mut spec = GroupingSpec::named("consistent_hash");
        spec.fields.push(self.field);
        spec
    }
}
