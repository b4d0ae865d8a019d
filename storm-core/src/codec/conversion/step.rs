//! The steps of a conversion, and what each does to the bytes.

use crate::codec::decoder::{Decoder, out_of_range};
use crate::codec::encoder::Encoder;
use crate::codec::error::Error;
use crate::codec::history::Migration;
use crate::codec::schema::{Schema, Type};

pub enum Step {
    /// Copies a value of this type.
    Keep(Type),
    /// Writes these bytes, and reads none.
    Insert(Vec<u8>),
    /// From one type of number to another that has all its values.
    Widen(Type, Type),
    Sequence(Vec<Step>),
    Array(Box<Step>, usize),
    /// The items of a list, or the entries of a map.
    Items(Box<Step>),
    /// An enum, `Option` or `Result`: each saved variant's number, today's, and its fields' step.
    Variants(Vec<(u64, u64, Step)>),
    /// The types of the saved fields. Then for each of today's, which of those its step reads.
    Fields(Vec<Type>, Vec<(Option<usize>, Step)>),
    /// The step at this position in [`Steps::defined`], which may lead back to itself.
    Defined(usize),
    /// Passes a value of this type through each in turn.
    Migrate(Type, Vec<Migration>),
}

pub struct Steps {
    pub saved: Schema,
    pub defined: Vec<Step>,
}

impl Steps {
    pub fn run(
        &self,
        step: &Step,
        input: &mut Decoder<'_>,
        out: &mut Encoder<'_>,
    ) -> Result<(), Error> {
        match step {
            Step::Keep(ty) => out.raw(self.saved.split(ty, input)?),
            Step::Insert(bytes) => out.raw(bytes),
            Step::Widen(from, to) => widen(from, to, input, out)?,
            Step::Sequence(steps) => steps.iter().try_for_each(|it| self.run(it, input, out))?,
            Step::Array(item, length) => {
                (0..*length).try_for_each(|_| self.run(item, input, out))?;
            }
            Step::Items(item) => self.items(item, input, out)?,
            Step::Variants(variants) => {
                let saved = input.unsigned()?;
                let variant = variants.iter().find(|variant| variant.0 == saved);
                let (_, position, fields) = variant.ok_or_else(out_of_range)?;
                out.unsigned(*position);
                self.run(fields, input, out)?;
            }
            Step::Fields(saved, sources) => {
                let saved = saved.iter().map(|ty| self.saved.split(ty, input));
                let saved = saved.collect::<Result<Vec<_>, _>>()?;
                for (source, step) in sources {
                    let mut field = input.beside(source.map_or(&[], |at| saved[at]));
                    self.run(step, &mut field, out)?;
                }
            }
            Step::Defined(at) => input.nested(|input| self.run(&self.defined[*at], input, out))?,
            Step::Migrate(ty, migrations) => {
                let mut bytes = self.saved.split(ty, input)?.to_vec();
                for migrate in migrations {
                    let former = std::mem::take(&mut bytes);
                    migrate(&mut Decoder::new(&former), &mut Encoder::new(&mut bytes))?;
                }
                out.raw(&bytes);
            }
        }
        Ok(())
    }

    /// An item that has no bytes is a 0, and may come to have some, or the other way round.
    fn items(
        &self,
        item: &Step,
        input: &mut Decoder<'_>,
        out: &mut Encoder<'_>,
    ) -> Result<(), Error> {
        let count = input.unsigned()?;
        out.unsigned(count);
        for _ in 0..count {
            let (unread, written) = (input.rest().len(), out.len());
            self.run(item, input, out)?;
            if input.rest().len() == unread {
                input.byte()?;
            }
            if out.len() == written {
                out.byte(0);
            }
        }
        Ok(())
    }
}

fn widen(
    from: &Type,
    to: &Type,
    input: &mut Decoder<'_>,
    out: &mut Encoder<'_>,
) -> Result<(), Error> {
    let number: i128 = match from {
        Type::Float(_) => {
            out.fixed(f64::from(f32::from_le_bytes(input.fixed()?)).to_le_bytes());
            return Ok(());
        }
        Type::Unsigned(8) => input.byte()?.into(),
        Type::Signed(8) => (input.byte()? as i8).into(),
        Type::Unsigned(_) => input.unsigned()?.into(),
        _ => input.signed()?.into(),
    };
    match to {
        Type::Unsigned(_) => out.wide_unsigned(number as u128),
        _ => out.wide_signed(number),
    }
    Ok(())
}
