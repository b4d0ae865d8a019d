use std::any::{TypeId, type_name};

/// A grouping as the graph shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupingSpec {
    /// Its name, such as `shuffle`.
    pub name: &'static str,
    /// The fields that it reads.
    pub fields: Vec<&'static str>,
    pub(crate) key: Option<(TypeId, &'static str)>,
    pub(crate) is_interchangeable: bool,
}

impl GroupingSpec {
    /// A grouping that reads no field.
    pub fn named(name: &'static str) -> Self {
        Self { name, fields: Vec::new(), key: None, is_interchangeable: false }
    }

    /// Declares that any task that [`deal`](crate::grouping::Grouping::deal) names would do for a tuple. Under heavy
    /// load the runtime then favours those on the sender's core, within 5% of each one's share.
    #[must_use]
    pub fn interchangeable(self) -> Self {
        Self { is_interchangeable: true, ..self }
    }

    /// Declares that equal keys of this [kind](crate::Key::Kind) meet on one task. Edges into one
    /// bolt must then agree on the kind.
    #[must_use]
    pub fn keyed_by<Kind: 'static>(self) -> Self {
        Self { key: Some((TypeId::of::<Kind>(), type_name::<Kind>())), ..self }
    }
}
