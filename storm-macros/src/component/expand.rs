//! Generates a component's trait impls.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, ItemImpl, ReturnType, Type, parse_quote};

use super::method::Method;
use super::model::Component;
use super::param::{Param, StateKind, input_type};
use super::tuple_check::TupleChecks;
use super::{states, streams};
use crate::support::{Dependency, Kind, generated, local, written};

struct Generator<'a> {
    core: &'a Dependency,
    component: &'a Component,
    self_ty: &'a Type,
    generics: Generics,
    checks: &'a TupleChecks<'a>,
}

pub fn impls(core: &Dependency, block: &ItemImpl, component: &Component) -> TokenStream {
    let (self_ty, mut generics) = (&*block.self_ty, sendable_generics(block));
    if !generics.params.is_empty() && component.kind == Kind::Bolt && component.is_async() {
        generics.make_where_clause().predicates.push(parse_quote!(#self_ty: ::core::marker::Sync));
    }
    let checks = &TupleChecks::new(core, component, &generics);
    let (outputs, streams) = streams::outputs(core, self_ty, &generics, component, checks);
    let generator = Generator { core, component, self_ty, generics, checks };
    let traits = match component.kind {
        Kind::Spout => generator.spout(&outputs),
        Kind::Bolt => generator.bolt(&outputs),
    };
    quote! {
        #[allow(private_bounds, private_interfaces, unused_imports, unused_variables)]
        const _: () = {
            use #core::macro_support::{BorrowedError as _, ErrorWithSources as _, OtherError as _};
            #checks
            #streams
            #traits
        };
    }
}

/// The block's generics, with the bounds that every component must meet.
pub fn sendable_generics(ItemImpl { generics, self_ty, .. }: &ItemImpl) -> Generics {
    let mut generics = generics.clone();
    if !generics.params.is_empty() {
        let bound = parse_quote!(#self_ty: ::core::marker::Send + 'static);
        generics.make_where_clause().predicates.push(bound);
    }
    generics
}

fn variable(name: &str) -> Ident {
    local(name, Span::call_site())
}

impl Generator<'_> {
    fn has_state(&self) -> bool {
        self.component.kind == Kind::Bolt && !self.component.states().is_empty()
    }

    fn mode(&self) -> TokenStream {
        let core = self.core;
        let mode = match self.component.is_async() {
            true => quote!(#core::Async),
            false if self.has_state() => quote!(#core::macro_support::state::Stateful),
            false => quote!(#core::Blocking),
        };
        let states = self.component.states().into_iter();
        let mode = states.fold(mode, |mode, state| self.checks.guard_key(&mode, state.key()));
        // Every edge into a bolt looks at its mode, so this silences them if an input is no tuple.
        let inputs = self.component.mains.iter().filter_map(Method::value);
        inputs.fold(mode, |mode, input| self.checks.guard(&mode, Some(input_type(input).0)))
    }

    fn spout(&self, outputs: &TokenStream) -> TokenStream {
        let (core, self_ty, id, mode) = (self.core, self.self_ty, &self.component.id, self.mode());
        let (params, _, clause) = self.generics.split_for_impl();
        let wants_outcomes = self.component.has("ack") || self.component.has("fail");
        let others = self.component.others.iter().map(|method| self.lifecycle(method));
        let (out, ctx) = (variable("out"), variable("ctx"));
        let body = self.call(&self.component.mains[0], &quote!());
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
        let can_fail = self.component.mains.iter().any(|main| {
            matches!(main.sig.output, ReturnType::Type(..))
                || main.value().is_some_and(|input| input_type(input).1)
        });
        // With no `timer` method, a timer is an error.
        let mut timers = self.component.others.iter().filter(|it| it.role.name == "timer");
        let timer_can_fail =
            timers.next().is_none_or(|timer| matches!(timer.sig.output, ReturnType::Type(..)));
        let others = self.component.others.iter().map(|method| self.lifecycle(method));
        let inputs = self.component.mains.iter().enumerate();
        let inputs = inputs.map(|(at, main)| self.input(main, self.which(at), outputs));
        let needs_watermarks = self.component.needs_watermarks.then(|| {
            quote!(
                fn needs_watermarks(&self) -> bool {
                    Self::needs_watermarks(self)
                }
            )
        });
        let watermark_lag = self.component.has_watermark_lag.then(|| {
            quote!(
                fn watermark_lag(&self) -> ::core::time::Duration {
                    Self::watermark_lag(self)
                }
            )
        });
        let state_settings = (self.component.has_state_settings && self.has_state()).then(|| {
            quote!(
                fn state_settings(&self) -> ::std::string::String {
                    Self::state_settings(self)
                }
            )
        });
        quote! {
            impl #params #core::Bolt for #self_ty #clause {
                type Outputs = #outputs;
                type Mode = #mode;
                const TICKS: bool = #ticks;
                const CAN_FAIL: bool = #can_fail;
                const TIMER_CAN_FAIL: bool = #timer_can_fail;
                #needs_watermarks
                #watermark_lag
                #state_settings
                #(#others)*
            }
            #(#inputs)*
        }
    }

    fn is_parameter(&self, ty: &Type) -> bool {
        self.generics.type_params().any(|it| it.ident == written(ty))
    }

    /// What marks the input at this position, if the types of the inputs might be the same.
    fn which(&self, position: usize) -> Option<TokenStream> {
        let (core, mains) = (self.core, &self.component.mains);
        let mut types = mains.iter().filter_map(Method::value).map(|it| input_type(it).0);
        (self.has_state() && mains.len() > 1 && types.any(|ty| self.is_parameter(ty)))
            .then(|| quote!(#core::macro_support::state::Nth<#position>))
    }

    /// The impl for one input method.
    fn input(
        &self,
        method: &Method,
        which: Option<TokenStream>,
        outputs: &TokenStream,
    ) -> TokenStream {
        let (core, self_ty, mut generics) = (self.core, self.self_ty, self.generics.clone());
        let (tuple, is_tracked) = input_type(method.value().expect("checked"));
        if self.checks.covers(tuple) {
            // It is reported elsewhere, so here it is taken on trust, as `for<..>` allows.
            let trusted = parse_quote!(for<'trusted> #tuple: #core::Tuple);
            generics.make_where_clause().predicates.push(trusted);
        }
        let own = &method.sig.generics;
        generics.params.extend(own.params.iter().cloned());
        let bounds = own.where_clause.iter().flat_map(|clause| clause.predicates.iter().cloned());
        generics.make_where_clause().predicates.extend(bounds);
        let (params, _, clause) = generics.split_for_impl();
        let [input, out, extra, ctx] = ["input", "out", "extra", "ctx"].map(variable);
        let value = if is_tracked { quote!(#input.track()) } else { quote!(#input.take()) };
        let (body, cfgs) = (self.call(method, &value), &method.cfgs);
        // A future that is not `Send` is reported here.
        let place = generated(method.sig.ident.span());
        let (execute, head, input_ty) = if self.component.is_async() {
            (
                quote!(ExecuteAsync),
                [quote_spanned!(place=> async), quote!(&self)],
                quote!(AsyncInput),
            )
        } else {
            (quote!(Execute), [quote!(#[inline(always)]), quote!(&mut self)], quote!(Input))
        };
        let [asyncness, receiver] = head;
        let tracks = self.component.is_async().then(|| quote!(const TRACKS: bool = #is_tracked;));
        let needs = self.has_state().then(|| {
            let [name, items, needs] = self.needs(method, tuple, which.as_ref());
            let selector = which.is_some().then(|| self.selector(method, &needs, outputs));
            quote!(#cfgs impl #params #name for #self_ty #clause { #items } #selector)
        });
        let which = which.iter();
        quote_spanned! {place=>
            #cfgs
            impl #params #core::#execute<#tuple #(, #which)*> for #self_ty #clause {
                #tracks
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
            #needs
        }
    }

    /// The method by which an edge names an input.
    fn selector(&self, method: &Method, needs: &TokenStream, outputs: &TokenStream) -> TokenStream {
        let (params, _, clause) = self.generics.split_for_impl();
        let (name, cfgs) = (&method.sig.ident, &method.cfgs);
        quote! {
            #cfgs
            impl #params #outputs #clause {
                #[allow(dead_code)]
                pub fn #name(&self) -> ::core::marker::PhantomData<#needs> {
                    ::core::marker::PhantomData
                }
            }
        }
    }

    /// The trait that says which groupings suit an input of a bolt with state, its items, and the
    /// `Needs` that stand for it.
    fn needs(
        &self,
        method: &Method,
        tuple: &Type,
        which: Option<&TokenStream>,
    ) -> [TokenStream; 3] {
        let (core, self_ty, which) =
            (self.core, self.self_ty, which.cloned().unwrap_or(quote!(())));
        let support = quote!(#core::macro_support::state);
        let keyed: Vec<_> = method.states().filter(|it| it.kind == StateKind::Keyed).collect();
        let Some(key) = keyed.first().and_then(|state| state.key()) else {
            let fills = method.states().any(|table| table.is_mut);
            let needs = if fills { quote!(ToAll) } else { quote!(AnyGrouping) };
            let needs = quote!(#support::#needs);
            return [
                quote!(#support::UnkeyedInput<#tuple, #needs>),
                quote!(type Which = #which;),
                needs,
            ];
        };
        let fields = keyed.iter().map(|state| states::field(state));
        let naming = if self.is_parameter(key) { quote!(Inferred) } else { quote!(Named) };
        let each_key = quote! {
            type Naming = #support::#naming;

            #[inline(always)]
            fn each_key(
                outputs: &mut Self::Outputs,
                visit: impl ::core::ops::Fn(&mut ::core::option::Option<#key>),
            ) {
                #(visit(#support::KeyedState::key_slot(&mut outputs.#fields));)*
            }
        };
        let needs = quote!(#support::ByKey<#self_ty, #key, #which>);
        [quote!(#support::KeyedInput<#tuple, #key, #which>), each_key, needs]
    }

    fn lifecycle(&self, method: &Method) -> TokenStream {
        let (core, id_ty, role, cfgs) = (self.core, &self.component.id, method.role, &method.cfgs);
        let [out, extra, ctx] = ["out", "extra", "ctx"].map(variable);
        let id = variable("id");
        let taken = method.value().map(|ty| {
            let support = core.at(ty.span());
            quote_spanned!(ty.span()=> <#ty as #support::macro_support::SameId<#id_ty>>::same(#id))
        });
        let leading = match role.name {
            "ack" => quote!(#id: #id_ty,),
            "fail" => quote!(#id: #id_ty, #extra: #core::Failure,),
            "finish" => quote!(#extra: #core::End,),
            "timer" => quote!(#extra: #core::Timestamp,),
            _ => quote!(),
        };
        let out = role.emits.then(|| quote!(#out: &mut Self::Outputs,));
        let (params, body) =
            (quote!(#leading #out #ctx: &#core::Context), self.call(method, &quote!(#taken)));
        let result = quote!(::core::result::Result<(), #core::Fault>);
        if role.name == "tick" && self.component.is_async() && !method.takes_mut_self {
            return quote! {
                #cfgs fn tick_shared(&self, #params) -> ::core::option::Option<#result> {
                    ::core::option::Option::Some(#body)
                }
            };
        }
        let name = format_ident!("{}", role.name);
        if method.sig.asyncness.is_some() {
            // A future that is not `Send` is reported here.
            let place = generated(method.sig.ident.span());
            let twin = format_ident!("{name}_async", span = place);
            // A component that wraps this one may call the plain method, which must not pass for done.
            let refusal = format!("its `{name}` is async; call `{twin}` in its place");
            let receiver = quote!(&mut self);
            let result = quote_spanned!(place=> ::core::result::Result<(), #core::Fault>);
            return quote_spanned! {place=>
                #cfgs async fn #twin(#receiver, #params) -> #result { #body }

                #cfgs fn #name(#receiver, #params) -> #result {
                    ::core::result::Result::Err(#core::Fault::permanent(#refusal))
                }
            };
        }
        quote!(#cfgs #[inline] fn #name(&mut self, #params) -> #result { #body })
    }

    /// The argument for an output parameter.
    fn output(&self, name: &Ident, ty: &Type) -> TokenStream {
        let (place, first) = (ty.span(), &self.component.stream(name).expect("gathered").ty);
        let (out, support) = (variable("out"), self.core.at(place));
        if written(first) == written(ty) {
            return quote!(&mut #out.#name);
        }
        quote_spanned! {place=>
            <#ty as #support::macro_support::SameStream<#first>>::same(&mut #out.#name)
        }
    }

    /// Calls the user's method, and turns what it returns into a `Result` with a `Fault`.
    fn call(&self, Method { role, sig, params, .. }: &Method, value: &TokenStream) -> TokenStream {
        let arguments = params.iter().map(|param| match param {
            Param::Value(_) => value.clone(),
            Param::Context(ty) => local("ctx", ty.span()).into_token_stream(),
            Param::Extra(ty) => local("extra", ty.span()).into_token_stream(),
            Param::Output { name, ty } => self.output(name.as_ref().expect("named by now"), ty),
            Param::State(state) => {
                let (out, field) = (variable("out"), states::field(state));
                quote!(&mut #out.#field)
            }
        });
        let place = generated(match &sig.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => sig.ident.span(),
        });
        let (name, core, awaited) = (&sig.ident, self.core, sig.asyncness.map(|_| quote!(.await)));
        let (returned, error) = (local("returned", place), local("error", place));
        let returns = if role.name == "next_tuple" { "ReturnsNext" } else { "ReturnsUnit" };
        let (support, returns) = (core.at(place), Ident::new(returns, place));
        let result = quote_spanned! {place=>
            #support::macro_support::#returns::into_result(#returned)
                .map_err(|#error| (&&&#support::macro_support::Probe(&#error)).fault())
        };
        quote!({
            let #returned = Self::#name(self, #(#arguments),*) #awaited;
            #result
        })
    }
}
