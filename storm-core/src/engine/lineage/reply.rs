//! A tuple that goes back to its request's spout, ahead of the ack that could end the tree.

use std::any::type_name;

use serde::{Deserialize, Serialize};

use crate::{Fault, KeyHasher, Tuple, codec};

/// Nothing holds acks back, so what travels with them must be small.
const LARGEST: usize = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    /// The hash of its type's name, which all workers agree on since they are one build.
    kind: u64,
    bytes: Vec<u8>,
}

impl Reply {
    pub fn new<T: Tuple>(tuple: &T) -> Result<Self, Fault> {
        let mut bytes = Vec::new();
        codec::encode(tuple, &mut bytes)?;
        if bytes.len() > LARGEST {
            return Err(Fault::permanent("a reply takes over 1 MiB; send it as several"));
        }
        Ok(Self { kind: KeyHasher::hash(type_name::<T>()), bytes })
    }

    pub fn open<T: Tuple>(self) -> Result<T, Fault> {
        if self.kind != KeyHasher::hash(type_name::<T>()) {
            return Err(Fault::permanent(format_args!(
                "a reply is not a `{}`; keep each kind of request to its own streams",
                type_name::<T>()
            )));
        }
        Ok(codec::decode(&mut &self.bytes[..])?)
    }
}
