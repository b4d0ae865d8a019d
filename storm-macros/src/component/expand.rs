//! Generates a component's struct of streams and its trait impls.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, ItemImpl, ReturnType, Type, parse_quote};

use super::method::{Method, Param, input_type};
use super::model::{Component, Stream};
use crate::support::{Dependency, Kind, local};

struct Generator<'a> {
    core: &'a Dependency,
    component: &'a Component,
    self_ty: &'a Type,
    generics: Generics,
    /// If not, the methods' signatures may be wrong, and they are not called.
    is_valid: bool,
}

pub fn impls(
    core: &Dependency,
    block: &ItemImpl,
    component: &Component,
    is_valid: bool,
) -> TokenStream {
    let (self_ty, mut generics) = (&*block.self_ty, block.generics.clone());
    if !generics.params.is_empty() {
        let sync = (component.kind == Kind::Bolt && component.is_async())
            .then(|| quote!(+ ::core::marker::Sync));
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#self_ty: ::core::marker::Send + 'static #sync));
    }
    let generator = Generator { core, component, self_ty, generics, is_valid };
    let (outputs, streams) = generator.streams();
    let traits = match component.kind {
        Kind::Spout => generator.spout(&outputs),
        Kind::Bolt => generator.bolt(&outputs),
    };
    quote! {
        #[allow(private_interfaces, unused_imports, unused_variables)]
        const _: () = {
            use #core::macro_support::{ErrorWithSources as _, OtherError as _};
            #streams
            #traits
        };
    }
}

fn variable(name: &str) -> Ident {
    local(name, Span::call_site())
}

impl Generator<'_> {
    /// The `Outputs` type and its definition. It is a struct of our own, since a public component
    /// could not name a private tuple type in an associated type.
    fn streams(&self) -> (TokenStream, TokenStream) {
        let (core, self_ty, streams) = (self.core, self.self_ty, &self.component.streams);
        let Some(Stream { name: first, ty: first_ty }) = streams.first() else {
            return (quote!(()), quote!());
        };
        let name = match self_ty {
            Type::Path(ty) => ty.path.segments.last().map(|last| last.ident.unraw().to_string()),
            _ => None,
        };
        let name = format_ident!("StreamsOf{}", name.unwrap_or_default());
        let (params, arguments, clause) = self.generics.split_for_impl();
        let (fields, types): (Vec<_>, Vec<_>) =
            streams.iter().map(|stream| (&stream.name, &stream.ty)).unzip();
        let names = fields.iter().map(|field| field.unraw().to_string());
        let marker: Vec<_> =
            (!self.generics.params.is_empty()).then(|| quote!(_component)).into_iter().collect();
        let definition = quote! {
            pub struct #name #params #clause {
                #(pub #fields: #types,)*
                #(#marker: ::core::marker::PhantomData<fn() -> #self_ty>,)*
            }

            impl #params ::core::default::Default for #name #arguments #clause {
                fn default() -> Self {
                    Self { #(#fields: ::core::default::Default::default(),)* #(#marker: ::core::marker::PhantomData,)* }
                }
            }

            impl #params #core::Outputs for #name #arguments #clause {
                const NAMES: &'static [&'static str] = &[#(#names),*];

                #[inline(always)]
                fn each(&mut self, mut visit: impl ::core::ops::FnMut(&mut dyn #core::Output)) {
                    #(visit(&mut self.#fields);)*
                }
            }

            impl #params #core::DefaultStream<#first_ty> for #name #arguments #clause {
                fn default_stream(&self) -> &#first_ty {
                    &self.#first
                }
            }
        };
        (quote!(#name #arguments), definition)
    }

    fn mode(&self) -> TokenStream {
        let core = self.core;
        if self.component.is_async() { quote!(#core::Async) } else { quote!(#core::Blocking) }
    }

    fn spout(&self, outputs: &TokenStream) -> TokenStream {
        let (core, self_ty, id, mode) = (self.core, self.self_ty, &self.component.id, self.mode());
        let (params, _, clause) = self.generics.split_for_impl();
        let wants_outcomes = self.component.has("ack") || self.component.has("fail");
        let others = self.component.others.iter().map(|method| self.lifecycle(method));
        let (out, ctx) = (variable("out"), variable("ctx"));
        let body = self.call(self.component.mains.first(), quote!());
        let (next_tuple, asyncness) = if self.component.is_async() {
            (quote!(NextTupleAsync), quote!(async))
        } else {
            (quote!(NextTuple), quote!(#[inline]))
        };
        quote! {
            impl #params #core::Spout<#id> for #self_ty #clause {
                type Outputs = #outputs;
                type Mode = #mode;
                const WANTS_OUTCOMES: bool = #wants_outcomes;
                #(#others)*
            }

            impl #params #core::#next_tuple<#id> for #self_ty #clause {
                #asyncness fn next_tuple(&mut self, #out: &mut #outputs, #ctx: &#core::Context)
                    -> ::core::result::Result<#core::Next, #core::Fault>
                {
                    #body
                }
            }
        }
    }

    fn bolt(&self, outputs: &TokenStream) -> TokenStream {
        let (core, self_ty, mode) = (self.core, self.self_ty, self.mode());
        let (params, _, clause) = self.generics.split_for_impl();
        let ticks = self.component.has("tick");
        let others = self.component.others.iter().map(|method| self.lifecycle(method));
        let inputs: Vec<_> = if self.is_valid {
            self.component.mains.iter().map(|main| self.input(Some(main), outputs)).collect()
        } else {
            vec![self.input(None, outputs)]
        };
        quote! {
            impl #params #core::Bolt for #self_ty #clause {
                type Outputs = #outputs;
                type Mode = #mode;
                const TICKS: bool = #ticks;
                #(#others)*
            }
            #(#inputs)*
        }
    }

    /// The impl for one input method or, given none, a stand-in that takes every tuple.
    fn input(&self, method: Option<&Method>, outputs: &TokenStream) -> TokenStream {
        let (core, self_ty, mut generics) = (self.core, self.self_ty, self.generics.clone());
        let stand_in = parse_quote!(AnyTuple);
        let (tuple, is_tracked) = input_type(method.and_then(Method::value).unwrap_or(&stand_in));
        match method {
            Some(Method { sig, .. }) => {
                generics.params.extend(sig.generics.params.iter().cloned());
                let bounds = sig
                    .generics
                    .where_clause
                    .iter()
                    .flat_map(|clause| clause.predicates.iter().cloned());
                generics.make_where_clause().predicates.extend(bounds);
            }
            None => generics.params.push(parse_quote!(AnyTuple: #core::Tuple)),
        }
        let (params, _, clause) = generics.split_for_impl();
        let [input, out, extra, ctx] = ["input", "out", "extra", "ctx"].map(variable);
        let body = self
            .call(method, if is_tracked { quote!(#input.track()) } else { quote!(#input.take()) });
        let cfgs = method.iter().flat_map(|method| &method.cfgs);
        let (execute, head, input_ty) = if self.component.is_async() {
            (quote!(ExecuteAsync), [quote!(async), quote!(&self)], quote!(AsyncInput))
        } else {
            (quote!(Execute), [quote!(#[inline]), quote!(&mut self)], quote!(Input))
        };
        let [asyncness, receiver] = head;
        quote! {
            #(#cfgs)*
            impl #params #core::#execute<#tuple> for #self_ty #clause {
                #asyncness fn execute(
                    #receiver,
                    #input: #core::#input_ty<'_, #tuple>,
                    #out: &mut #outputs,
                    #extra: &#core::Source,
                    #ctx: &#core::Context,
                ) -> ::core::result::Result<(), #core::Fault> {
                    #body
                }
            }
        }
    }

    fn lifecycle(&self, method: &Method) -> TokenStream {
        let (core, id_ty, role, cfgs) = (self.core, &self.component.id, method.role, &method.cfgs);
        let [out, extra, ctx] = ["out", "extra", "ctx"].map(variable);
        let id = local("id", method.value().map_or(Span::call_site(), Spanned::span));
        let leading = match role.name {
            "ack" => quote!(#id: #id_ty,),
            "fail" => quote!(#id: #id_ty, #extra: #core::Failure,),
            "finish" => quote!(#extra: #core::End,),
            _ => quote!(),
        };
        let out = role.emits.then(|| quote!(#out: &mut Self::Outputs,));
        let (params, body) =
            (quote!(#leading #out #ctx: &#core::Context), self.call(Some(method), quote!(#id)));
        let result = quote!(::core::result::Result<(), #core::Fault>);
        if role.name == "tick" && self.component.is_async() && !method.takes_mut_self {
            return quote! {
                #(#cfgs)* fn tick_shared(&self, #params) -> ::core::option::Option<#result> {
                    ::core::option::Option::Some(#body)
                }
            };
        }
        let name = format_ident!("{}", role.name);
        quote!(#(#cfgs)* #[inline] fn #name(&mut self, #params) -> #result { #body })
    }

    /// Calls the user's method, and turns what it returns into a `Result` with a `Fault`.
    fn call(&self, method: Option<&Method>, value: TokenStream) -> TokenStream {
        let Some(Method { role, sig, params, .. }) = method.filter(|_| self.is_valid) else {
            return quote!(::core::unreachable!());
        };
        let arguments = params.iter().map(|param| match param {
            Param::Value(_) => value.clone(),
            Param::Context(ty) => local("ctx", ty.span()).into_token_stream(),
            Param::Extra(ty) => local("extra", ty.span()).into_token_stream(),
            Param::Output { name, ty } => {
                let out = local("out", ty.span());
                quote_spanned!(ty.span()=> &mut #out.#name)
            }
        });
        let place = match &sig.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => sig.ident.span(),
        };
        let (name, core, awaited) = (&sig.ident, self.core, sig.asyncness.map(|_| quote!(.await)));
        let (returned, error) = (local("returned", place), variable("error"));
        let returns = if role.name == "next_tuple" { "ReturnsNext" } else { "ReturnsUnit" };
        let (support, returns) = (core.at(place), Ident::new(returns, place));
        let result =
            quote_spanned!(place=> #support::macro_support::#returns::into_result(#returned));
        quote!({
            let #returned = Self::#name(self, #(#arguments),*) #awaited;
            #result.map_err(|#error| (&&#core::macro_support::Probe(&#error)).fault())
        })
    }
}
