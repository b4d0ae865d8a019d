//! A type as its bytes and field names have it, which is all that stored state depends on.

use super::schema::{Definition, Field, Schema, Type};

impl Schema {
    /// Equal for two types that differ only in the names of structs and enums, and in `#[redact]`.
    pub(crate) fn outline(&self) -> String {
        self.outline_of(&self.root)
    }

    /// The same, of a part of it.
    pub(crate) fn outline_of(&self, ty: &Type) -> String {
        Outliner { schema: self, begun: Vec::new() }.of(ty)
    }
}

struct Outliner<'a> {
    schema: &'a Schema,
    /// The definitions that are being written, outermost first.
    begun: Vec<usize>,
}

impl Outliner<'_> {
    fn of(&mut self, ty: &Type) -> String {
        match ty {
            Type::Bool => "bool".into(),
            Type::Unsigned(bits) => format!("u{bits}"),
            Type::Signed(bits) => format!("i{bits}"),
            Type::Float(bits) => format!("f{bits}"),
            Type::Char => "char".into(),
            Type::Text => "String".into(),
            Type::Optional(inner) => format!("Option<{}>", self.of(inner)),
            Type::Fallible(ok, error) => format!("Result<{}, {}>", self.of(ok), self.of(error)),
            Type::List(item) => format!("[{}]", self.of(item)),
            Type::Array(item, length) => format!("[{}; {length}]", self.of(item)),
            Type::Map(key, value) => format!("Map<{}, {}>", self.of(key), self.of(value)),
            Type::Tuple(parts) => format!("({})", self.list(parts, Self::of)),
            Type::Defined(at) => self.defined(*at),
            Type::Known(name, _) => name.clone(),
            Type::SelfDescribing => "a serde type".into(),
        }
    }

    fn defined(&mut self, at: usize) -> String {
        if let Some(depth) = self.begun.iter().position(|&begun| begun == at) {
            return format!("#{depth}");
        }
        self.begun.push(at);
        let outline = match self.schema.definitions.get(at) {
            Some(Definition::Struct { fields, .. }) => self.fields(fields),
            Some(Definition::Enum { variants, .. }) => {
                let variants = self.list(variants, |it, variant| {
                    format!(
                        "{} {} = {}",
                        variant.name,
                        it.fields(&variant.fields),
                        variant.position
                    )
                });
                format!("enum {{{variants}}}")
            }
            None => "?".into(),
        };
        self.begun.pop();
        outline
    }

    fn fields(&mut self, fields: &[Field]) -> String {
        let fields = self.list(fields, |it, field| format!("{}: {}", field.name, it.of(&field.ty)));
        format!("{{{fields}}}")
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T) -> String) -> String {
        items.iter().map(|item| write(self, item)).collect::<Vec<_>>().join(", ")
    }
}
