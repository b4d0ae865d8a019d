//! Finds where a value ends, given its schema and not its type.

use super::decoder::{Decoder, out_of_range};
use super::error::Error;
use super::schema::{Definition, Field, Schema, Type, Variant};

impl Schema {
    /// Takes the bytes of one value of this type.
    pub(crate) fn split<'a>(&self, ty: &Type, input: &mut Decoder<'a>) -> Result<&'a [u8], Error> {
        let start = input.rest();
        self.skip(ty, input)?;
        Ok(&start[..start.len() - input.rest().len()])
    }

    /// Takes the number of a variant, if the definition is an enum's. Returns the fields that follow.
    pub(crate) fn enter(
        &self,
        definition: usize,
        input: &mut Decoder<'_>,
    ) -> Result<(Option<&Variant>, &[Field]), Error> {
        match self.definitions.get(definition).ok_or_else(out_of_range)? {
            Definition::Struct { fields, .. } => Ok((None, fields)),
            Definition::Enum { variants, .. } => {
                let position = input.unsigned()?;
                let variant = variants.iter().find(|variant| variant.position == position);
                variant.map(|it| (Some(it), &it.fields[..])).ok_or_else(out_of_range)
            }
        }
    }

    fn skip(&self, ty: &Type, input: &mut Decoder<'_>) -> Result<(), Error> {
        match ty {
            Type::Bool | Type::Unsigned(8) | Type::Signed(8) => input.byte().map(drop),
            Type::Unsigned(_) | Type::Signed(_) | Type::Char => input.wide_unsigned().map(drop),
            Type::Float(32) => input.fixed::<4>().map(drop),
            Type::Float(_) => input.fixed::<8>().map(drop),
            Type::Text => input.bytes().map(drop),
            Type::Optional(inner) => match input.flag()? {
                true => self.skip(inner, input),
                false => Ok(()),
            },
            Type::Fallible(ok, error) => self.skip(if input.flag()? { error } else { ok }, input),
            Type::List(item) => input.items(|input| self.skip(item, input)).map(drop),
            Type::Array(item, length) => (0..*length).try_for_each(|_| self.skip(item, input)),
            Type::Map(key, value) => {
                let entry = |input: &mut Decoder<'_>| {
                    self.skip(key, input).and_then(|()| self.skip(value, input))
                };
                input.items(entry).map(drop)
            }
            Type::Tuple(parts) => parts.iter().try_for_each(|part| self.skip(part, input)),
            Type::Defined(at) => input.nested(|input| {
                let (_, fields) = self.enter(*at, input)?;
                fields.iter().try_for_each(|field| self.skip(&field.ty, input))
            }),
            Type::Known(_, numbers) => self.skip(numbers, input),
            Type::SelfDescribing => input.skip_self_describing(),
        }
    }
}
