//! A database of rows, which outlives every worker and takes its time.

use std::collections::HashMap;

use storm_local::{Advance, Batch, Publisher, Shard, WriteError, Writer};

use crate::support::*;

/// The one row that it will not take.
pub const REFUSED: &str = "number 77";

#[derive(Clone, Default)]
pub struct Destination {
    pub rows: Shared<Vec<String>>,
    markers: Shared<HashMap<Shard, Vec<u8>>>,
}

impl Writer for Destination {
    type Input = String;
    type Record = String;

    fn encoder(
        &self,
    ) -> impl FnMut(String, &mut Vec<u8>) -> Result<String, Fault> + Send + 'static {
        |row, _| Ok(row)
    }

    async fn write(&mut self, _: Batch<'_, String>) -> Result<(), WriteError> {
        Err(WriteError::Fatal(Fault::new("it takes rows only with a marker")))
    }
}

impl Publisher for Destination {
    async fn marker(&mut self, shard: &Shard) -> Result<Option<Vec<u8>>, WriteError> {
        tokio::time::sleep(ms(1)).await;
        Ok(self.markers.lock().get(shard).cloned())
    }

    async fn publish(
        &mut self,
        batch: Batch<'_, String>,
        advance: Advance<'_>,
    ) -> Result<(), WriteError> {
        tokio::time::sleep(ms(3)).await;
        if let Some(at) = batch.records().iter().position(|row| row == REFUSED) {
            return Err(WriteError::Partial(vec![(at, Fault::permanent("a constraint"))]));
        }
        {
            let mut markers = self.markers.lock();
            if markers.get(advance.shard).map(Vec::as_slice) != advance.from {
                return Err(WriteError::Outage(Fault::transient("the marker has moved")));
            }
            markers.insert(advance.shard.clone(), advance.to.to_vec());
            self.rows.lock().extend_from_slice(batch.records());
        }
        tokio::time::sleep(ms(2)).await;
        Ok(())
    }
}
