//! What a type's declaration says of its earlier forms. None of it is stored.

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::Error;
use super::form::Form;
use super::schema::Schema;

/// Reads a value of a former type, and writes what it has become.
pub type Migration = fn(&mut Decoder<'_>, &mut Encoder<'_>) -> Result<(), Error>;

/// That of one struct or enum.
#[derive(Default)]
pub struct History {
    fields: Vec<FieldHistory>,
    /// Each renamed variant's name, and its former one.
    variants: Vec<(&'static str, &'static str)>,
    pub(crate) former: Option<(Schema, Migration)>,
}

pub(crate) struct FieldHistory {
    /// Its variant, or nothing in a struct, and its name.
    place: [&'static str; 2],
    pub was: Option<&'static str>,
    pub is_new: bool,
    /// The bytes of its value where it was not saved.
    pub default: Option<Vec<u8>>,
}

impl History {
    /// Takes its variant and name, and its `was` and `new`.
    pub fn add_field<T>(
        &mut self,
        place: [&'static str; 2],
        (was, is_new): (Option<&'static str>, bool),
        form: impl Form<T>,
        default: Option<&T>,
    ) {
        let default = default.and_then(|value| {
            let mut bytes = Vec::new();
            form.encode(value, &mut Encoder::new(&mut bytes)).ok().map(|()| bytes)
        });
        self.fields.push(FieldHistory { place, was, is_new, default });
    }

    /// Takes a variant's `was`.
    pub fn rename_variant(&mut self, name: &'static str, was: &'static str) {
        self.variants.push((name, was));
    }

    pub(crate) fn field(&self, variant: &str, name: &str) -> Option<&FieldHistory> {
        self.fields.iter().find(|field| field.place == [variant, name])
    }

    pub(crate) fn former_name(&self, variant: &str) -> Option<&'static str> {
        self.variants.iter().find(|(name, _)| *name == variant).map(|(_, was)| *was)
    }
}

/// One for each of a schema's definitions, or none if the schema has been stored. They run the
/// user's `Default`s, so they are called only for a type that has changed.
#[derive(Clone, Debug, Default)]
pub struct Histories(pub(crate) Vec<fn(&mut History)>);

impl Histories {
    pub(crate) fn of(&self, definition: usize) -> History {
        let mut history = History::default();
        self.0.get(definition).into_iter().for_each(|tell| tell(&mut history));
        history
    }
}

/// They have no bearing on what bytes mean.
impl PartialEq for Histories {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Histories {}
