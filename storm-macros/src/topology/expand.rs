//! Turns a checked topology into builder calls, each carrying the span of what it can get wrong.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprBlock, ExprClosure, ReturnType, Stmt, parse_quote};

use super::key_field::KeyField;
use super::parse::{Argument, Component, Edge, Stream, Topology};
use crate::support::{Dependency, Kind, generated, local, mentions};

pub fn expand(core: &Dependency, topology: &Topology) -> syn::Result<TokenStream> {
    let builder = local("builder", Span::call_site());
    let components =
        topology.components.iter().enumerate().map(|(at, component)| declare(core, at, component));
    // Every edge's types are joined before any field is named, so that generic bolts are inferred
    // whatever the order of the edges.
    let links = topology.edges.iter().enumerate().map(|(at, edge)| link(core, topology, at, edge));
    let discards = topology.discards.iter().flat_map(|stream| {
        let letters = letter_hints(core, topology, stream).into_iter().flatten();
        let mut all: Vec<_> =
            letters.map(|hint| letters_of(core, topology, stream, &hint)).collect();
        if all.is_empty() {
            all.push(select(core, topology, stream));
        }
        all
    });
    let groupings = Dependency::find("storm-grouping");
    let connections = (0..topology.edges.len()).map(|at| connect(groupings.as_ref(), topology, at));
    let connections = connections.collect::<syn::Result<Vec<_>>>()?;
    Ok(quote!({
        let mut #builder = #core::TopologyBuilder::new();
        #(#components)*
        #(#links)*
        #(#builder.discard(#discards);)*
        #(#connections)*
        #builder.build()
    }))
}

fn numbered(what: &str, at: usize, place: Span) -> Ident {
    local(&format!("{what}_{at}"), place)
}

fn node(topology: &Topology, name: &Ident) -> Ident {
    numbered("node", topology.position(name).expect("checked"), name.span())
}

fn declare(
    core: &Dependency,
    at: usize,
    Component { kind, name, options, instance }: &Component,
) -> TokenStream {
    let place = instance.span();
    let (builder, node) = (local("builder", Span::call_site()), numbered("node", at, name.span()));
    let (name, support) = (name.unraw().to_string(), core.at(place));
    let support = quote_spanned!(place=> #support::macro_support);
    let options = options.iter().map(|(option, value)| quote!(.#option(#value)));
    let options = quote!(#core::topology::Options::default() #(#options)*);
    let (add, instance) = if let Expr::Closure(closure) = instance {
        (format_ident!("add_{kind}_with", span = place), factory(core, closure.clone()))
    } else {
        let known = format_ident!("{kind}", span = place);
        let instance = quote_spanned!(place=> #support::#known(#instance));
        (format_ident!("add_{kind}", span = place), instance)
    };
    quote_spanned!(place=> let #node = #support::#add(&mut #builder, #name, #options, #instance);)
}

/// Makes the closure own what it captures. If it ends in `Ok(..)` and only `?` can fail it, nothing
/// says what its error type is, so that becomes `Fault`.
fn factory(core: &Dependency, mut closure: ExprClosure) -> TokenStream {
    closure.capture.get_or_insert_default();
    let body = &closure.body;
    if matches!(closure.output, ReturnType::Default)
        && ends_in_ok(body)
        && !mentions(body.to_token_stream(), "return")
    {
        closure.output = parse_quote!(-> ::core::result::Result<_, #core::Fault>);
        if !matches!(**body, Expr::Block(_)) {
            closure.body = parse_quote!({ #body });
        }
    }
    closure.into_token_stream()
}

fn ends_in_ok(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => matches!(&*call.func, Expr::Path(name) if name.path.is_ident("Ok")),
        Expr::Block(ExprBlock { block, .. }) => {
            matches!(block.stmts.last(), Some(Stmt::Expr(last, None)) if ends_in_ok(last))
        }
        _ => false,
    }
}

/// For a bolt's `dead_letters`: the streams that lead into it, which say what its letters may hold.
fn letter_hints(
    core: &Dependency,
    topology: &Topology,
    stream: &Stream,
) -> Option<Vec<TokenStream>> {
    let bolt = topology.position(&stream.component);
    let is_bolt = topology.components[bolt?].kind == Kind::Bolt;
    stream.name.as_ref().filter(|name| is_bolt && *name == "dead_letters")?;
    let inputs = topology.edges.iter().filter(|edge| topology.position(&edge.to) == bolt);
    let forward = inputs.filter(|edge| edge.feedback.is_none());
    Some(forward.map(|edge| select(core, topology, &edge.from)).collect())
}

fn letters_of(
    core: &Dependency,
    topology: &Topology,
    stream: &Stream,
    hint: &TokenStream,
) -> TokenStream {
    let (node, place) = (node(topology, &stream.component), generated(stream.component.span()));
    let core = core.at(place);
    quote_spanned!(place=> {
        #[allow(unused_imports)]
        use #core::macro_support::state::DeadLetters as _;
        (&#core::macro_support::state::outputs_of(&#node)).dead_letters_of(&#node, #hint)
    })
}

fn select(core: &Dependency, topology: &Topology, stream: &Stream) -> TokenStream {
    match letter_hints(core, topology, stream).as_deref() {
        Some([only]) => return letters_of(core, topology, stream, only),
        // The bolt that takes the letters decides which.
        Some(_) => return letters_of(core, topology, stream, &quote!(())),
        None => {}
    }
    let node = node(topology, &stream.component);
    match &stream.name {
        None => quote_spanned!(generated(stream.component.span())=> #node.output()),
        Some(name) => {
            let streams = local("streams", name.span());
            quote_spanned!(generated(name.span())=> #node.stream(|#streams| &#streams.#name))
        }
    }
}

fn link(core: &Dependency, topology: &Topology, at: usize, edge: &Edge) -> TokenStream {
    let (place, selected, to) =
        (generated(edge.to.span()), select(core, topology, &edge.from), node(topology, &edge.to));
    let (stream, link) = (numbered("stream", at, place), numbered("link", at, place));
    let feedback = edge.feedback.map(|_| quote!(.feedback()));
    let paired = match &edge.input {
        None => quote_spanned!(place=> #stream.to(&#to)),
        Some(input) => {
            let inputs = local("inputs", input.span());
            quote_spanned!(place=> #stream.to_input(&#to, |#inputs| #inputs.#input()))
        }
    };
    quote_spanned! {place=>
        let #stream = #selected;
        let #link = #paired #feedback;
    }
}

fn connect(
    groupings: Option<&Dependency>,
    topology: &Topology,
    at: usize,
) -> syn::Result<TokenStream> {
    let Edge { grouping, argument, .. } = &topology.edges[at];
    let place = generated(grouping.span());
    let (builder, link) = (local("builder", place), numbered("link", at, place));
    if grouping == "direct" {
        return Ok(quote_spanned!(place=> #builder.connect_direct(#link);));
    }
    if let Argument::Custom(custom) = argument {
        let grouping = local("grouping", custom.span());
        return Ok(
            quote_spanned!(place=> let #grouping = #custom; #builder.connect(#link, #grouping);),
        );
    }
    let Some(groupings) = groupings else {
        let message = format!(
            "`{grouping}` is in the `storm-grouping` crate; add that to the dependencies in Cargo.toml"
        );
        return Err(syn::Error::new(grouping.span(), message));
    };
    let (path, key) = (groupings.at(place), numbered("key", at, place));
    let made = match grouping.to_string().as_str() {
        "shuffle" => quote_spanned!(place=> #path::Shuffle::default()),
        "local_or_shuffle" => quote_spanned!(place=> #path::Shuffle::local()),
        "all" => quote_spanned!(place=> #path::All::default()),
        "global" => quote_spanned!(place=> #path::Global),
        "none" => quote_spanned!(place=> #path::Random::default()),
        "fields" => quote_spanned!(place=> #path::Fields::new(#key)),
        _ => quote_spanned!(place=> #path::PartialKey::new(#key)),
    };
    let key = if let Argument::Key(fields) = argument {
        select_key(groupings, topology, at, fields)
    } else {
        quote!()
    };
    Ok(quote_spanned!(place=> #key #builder.connect(#link, #made);))
}

/// Defines the edge's key, and checks it against the first `fields` edge into the same bolt.
fn select_key(
    groupings: &Dependency,
    topology: &Topology,
    at: usize,
    fields: &[KeyField],
) -> TokenStream {
    let selectors = fields.iter().map(|field| {
        let place = generated(field.span);
        let (link, tuple) = (numbered("link", at, place), local("tuple", place));
        let path = groupings.at(place);
        let (name, members) = (field.name(), &field.members);
        let value = match members[..] {
            [] => quote!(#tuple),
            _ => quote_spanned!(place=> &#tuple #(.#members)*),
        };
        quote_spanned! {place=>
            #path::field(#name, #path::macro_support::getter(&#link, |#tuple| #value))
        }
    });
    let selector = selectors.reduce(|key, more| quote!(#key.and(#more)));

    let (edge, place) = (&topology.edges[at], generated(fields[0].span));
    let key = numbered("key", at, place);
    let is_rival = |other: &Edge| {
        other.grouping == "fields" && topology.position(&other.to) == topology.position(&edge.to)
    };
    let check = topology.edges.iter().position(is_rival).filter(|_| edge.grouping == "fields").map(
        |first| {
            let first_key = numbered("_first_key", first, place);
            if first == at {
                quote!(let #first_key = #groupings::macro_support::first_key(&#key);)
            } else {
                quote_spanned!(place=> #first_key.matches(&#key);)
            }
        },
    );
    quote!(let #key = #selector; #check)
}
