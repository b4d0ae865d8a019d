//! Tuples as rows of CSV.
//!
//! The csv crate's serializer is not used, since it does not tell text from numbers, and refuses
//! fields that are nested or flattened.

mod dialect;
mod header;
mod row;

use std::sync::{Arc, OnceLock};

pub use dialect::Dialect;
pub use header::Header;
use row::{Columns, Unfit};
use storm_core::{Fault, Secrets, Tuple, json};

pub struct RowEncoder {
    dialect: Dialect,
    header: Arc<OnceLock<Header>>,
}

impl RowEncoder {
    /// The first tuple that it encodes sets the header.
    pub fn new(dialect: Dialect, header: Arc<OnceLock<Header>>) -> Self {
        Self { dialect, header }
    }

    #[inline]
    pub fn encode(&self, tuple: &impl Tuple, out: &mut Vec<u8>) -> Result<(), Fault> {
        json::check_finite(tuple).map_err(Fault::permanent)?;
        let columns = match self.header.get() {
            Some(header) => Columns::Known(&header.names),
            None => Columns::Found(Vec::new()),
        };
        match row::write(tuple, columns, self.dialect, out) {
            Ok(Columns::Found(names)) => _ = self.header.set(Header::new(names, self.dialect)),
            Ok(Columns::Known(_)) => {}
            Err(unfit) => return Err(refusal(tuple, &unfit)),
        }
        Ok(())
    }
}

#[cold]
fn refusal(tuple: &impl Tuple, unfit: &Unfit) -> Fault {
    match unfit {
        Unfit::OtherColumns => Fault::permanent(
            "a tuple has other columns than the first one had; give every tuple the same fields, \
             or write JSON Lines",
        ),
        // JSON's error names the field too.
        _ => match json::encode(tuple, &mut Vec::new()) {
            Err(error) => Fault::permanent(error),
            Ok(()) => Fault::permanent(Secrets::of([tuple]).scrub(&unfit.to_string())),
        },
    }
}
