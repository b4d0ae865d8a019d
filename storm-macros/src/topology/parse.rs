//! The statements of `topology!`, with the user's tokens kept for errors.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Token, parenthesized, token};

use super::key_field::KeyField;
use crate::support::{Kind, suggest};

const GROUPINGS: [&str; 9] = [
    "shuffle",
    "local_or_shuffle",
    "fields",
    "partial_key",
    "all",
    "global",
    "none",
    "direct",
    "custom",
];

mod keyword {
    syn::custom_keyword!(spout);
    syn::custom_keyword!(bolt);
    syn::custom_keyword!(feedback);
    syn::custom_keyword!(by);
}

#[derive(Default)]
pub struct Topology {
    pub components: Vec<Component>,
    pub edges: Vec<Edge>,
    /// The streams wired to `_`.
    pub discards: Vec<Stream>,
}

pub struct Component {
    pub kind: Kind,
    pub name: Ident,
    pub options: Vec<(Ident, Expr)>,
    pub instance: Expr,
}

pub struct Stream {
    pub component: Ident,
    pub name: Option<Ident>,
}

pub struct Edge {
    pub feedback: Option<keyword::feedback>,
    pub from: Stream,
    pub to: Ident,
    /// The input method of `to`, if the edge names one.
    pub input: Option<Ident>,
    pub grouping: Ident,
    pub argument: Argument,
}

/// What follows a grouping's name.
pub enum Argument {
    None,
    Key(Vec<KeyField>),
    Custom(Box<Expr>),
}

impl Topology {
    /// All the Rust code in it.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let declared =
            self.components.iter().flat_map(|Component { options, instance, .. }| {
                options.iter().map(|(_, value)| value).chain([instance])
            });
        declared.chain(self.edges.iter().filter_map(|edge| match &edge.argument {
            Argument::Custom(grouping) => Some(&**grouping),
            _ => None,
        }))
    }

    pub fn position(&self, name: &Ident) -> Option<usize> {
        self.components.iter().position(|component| component.name.unraw() == name.unraw())
    }
}

impl Parse for Topology {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut topology = Self::default();
        while !input.is_empty() {
            // The keywords are only keywords before a name, so a component may be called `spout`.
            let is_keyword = input.peek2(Ident::peek_any);
            if is_keyword && (input.peek(keyword::spout) || input.peek(keyword::bolt)) {
                topology.components.push(input.parse()?);
            } else if is_keyword && !input.peek(keyword::feedback) {
                return Err(input.error(
                    "expected `spout`, `bolt`, `feedback`, or an edge such as `a => b by shuffle`",
                ));
            } else {
                let feedback: Option<keyword::feedback> =
                    if is_keyword { Some(input.parse()?) } else { None };
                let from = input.parse()?;
                input.parse::<Token![=>]>()?;
                if input.parse::<Option<Token![_]>>()?.is_some() {
                    if let Some(keyword) = feedback {
                        let message = "a discarded stream closes no cycle; remove `feedback`";
                        return Err(syn::Error::new_spanned(keyword, message));
                    }
                    topology.discards.push(from);
                } else {
                    topology.edges.push(Edge::parse_rest(feedback, from, input)?);
                }
            }
            if !input.is_empty() && input.parse::<Option<Token![;]>>()?.is_none() {
                return Err(input.error("expected `;` before this"));
            }
        }
        Ok(topology)
    }
}

impl Parse for Component {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let kind = if input.parse::<Ident>()? == "spout" { Kind::Spout } else { Kind::Bolt };
        let name = input.call(Ident::parse_any)?;
        let mut options = Vec::new();
        if input.peek(token::Paren) {
            let list;
            parenthesized!(list in input);
            let option = |input: ParseStream<'_>| {
                let name = input.parse()?;
                input.parse::<Token![=]>()?;
                Ok((name, input.parse()?))
            };
            options.extend(list.parse_terminated(option, Token![,])?);
        }
        input.parse::<Token![=]>()?;
        Ok(Self { kind, name, options, instance: unwrapped(input.parse()?) })
    }
}

/// Looks through the invisible group around a `macro_rules!` fragment, which may hold a closure.
fn unwrapped(expr: Expr) -> Expr {
    if let Expr::Group(group) = expr { unwrapped(*group.expr) } else { expr }
}

impl Parse for Stream {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let component = input.call(Ident::parse_any)?;
        let name = input.parse::<Option<Token![.]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Self { component, name })
    }
}

impl Edge {
    fn parse_rest(
        feedback: Option<keyword::feedback>,
        from: Stream,
        input: ParseStream<'_>,
    ) -> syn::Result<Self> {
        let Stream { component: to, name: method } = input.parse()?;
        if input.parse::<Option<keyword::by>>()?.is_none() {
            return Err(syn::Error::new(
                to.span(),
                format!("this edge needs a grouping, as in `=> {to} by shuffle`"),
            ));
        }
        let grouping: Ident = input.parse()?;
        let name = grouping.to_string();
        let wrong = |message: String| Err(syn::Error::new(grouping.span(), message));
        let list;
        let argument = match (name.as_str(), input.peek(token::Paren)) {
            ("custom", true) => {
                parenthesized!(list in input);
                Argument::Custom(list.parse()?)
            }
            ("custom", false) => {
                return wrong("`custom` needs your grouping, as in `custom(Ring::new())`".into());
            }
            ("fields" | "partial_key", has_list) => {
                let mut fields = Vec::new();
                if has_list {
                    parenthesized!(list in input);
                    fields.extend(list.parse_terminated(KeyField::parse, Token![,])?);
                }
                if fields.is_empty() {
                    return wrong(format!("`{name}` needs a field, as in `{name}(word)`"));
                }
                Argument::Key(fields)
            }
            (known, false) if GROUPINGS.contains(&known) => Argument::None,
            (known, true) if GROUPINGS.contains(&known) => {
                return wrong(format!("`{name}` takes no fields"));
            }
            _ => {
                return wrong(format!(
                    "there is no grouping `{name}`; {}",
                    suggest(&name, &GROUPINGS)
                ));
            }
        };
        Ok(Self { feedback, from, to, input: method, grouping, argument })
    }
}
