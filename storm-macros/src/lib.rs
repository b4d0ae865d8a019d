//! `#[tuple]`, `#[spout]`, `#[bolt]` and `topology!`: Storm topologies that the compiler checks.
//!
//! ```
//! use storm_core::prelude::*;
//! use storm_macros::{bolt, spout, topology, tuple};
//!
//! #[tuple]
//! struct Word {
//!     word: String,
//! }
//!
//! #[derive(Clone)]
//! struct Words(Vec<String>);
//!
//! #[spout]
//! impl Words {
//!     fn next_tuple(&mut self, out: &mut SpoutOut<Word>) -> Next {
//!         let Some(word) = self.0.pop() else { return Next::Done };
//!         out.emit(Word { word });
//!         Next::Ready
//!     }
//! }
//!
//! #[derive(Clone)]
//! struct Print;
//!
//! #[bolt]
//! impl Print {
//!     fn execute(&mut self, input: Word) {
//!         println!("{}", input.word);
//!     }
//! }
//!
//! let topology = topology! {
//!     spout words = Words(vec!["storm".into()]);
//!     bolt print(executors = 2) = Print;
//!
//!     words => print by fields(word);
//! };
//! assert_eq!(topology.graph().edges[0].grouping.fields, ["word"]);
//! ```

mod component;
mod support;
mod topology;
mod tuple;

use proc_macro::TokenStream;

/// Makes a struct or enum a tuple, or a part of one.
///
/// It derives `Clone`, `Debug` and serde's traits. Your own `#[derive]`s may repeat those.
/// `#[serde(..)]` attributes shape what connectors read and write. They do not touch the encoding
/// between workers, which is generated from the fields. Type parameters must be tuples.
///
/// - `#[redact]` on a field keeps its value out of `Debug`, and so out of the log.
/// - `#[tuple(skip)]` on a field leaves it out of the encoding, of serde and of the type's key. In
///   another worker it is `Default::default()`, or what its `#[serde(default = "..")]` returns.
/// - `#[tuple(key)]` also lets fields of this type be grouping keys.
///
/// For a type in saved state that has changed:
///
/// - `#[tuple(was = "name")]` on a field or variant gives its former name.
/// - `#[tuple(new)]` on a field says that it is no rename of one that has gone.
/// - `#[tuple(from = Former)]` converts what was saved as a `Former`, by `From` or `TryFrom`.
#[proc_macro_attribute]
pub fn tuple(args: TokenStream, item: TokenStream) -> TokenStream {
    tuple::expand(args.into(), item.into()).into()
}

/// Makes the type of an `impl` block a spout.
///
/// | Method | Takes, after `&mut self` | Returns |
/// |---|---|---|
/// | `next_tuple` (required, may be `async`) | outputs, and an optional `&mut Position<P>` | `Next` |
/// | `ack` | the id, and any outputs | |
/// | `fail` | the id, an optional `Failure`, and any outputs | |
/// | `open` (may be `async` if `next_tuple` is) | | |
/// | `activate`, `deactivate`, `close` | | |
///
/// Each may also take a `&Context`, and wrap what it returns in a `Result`. An output is a
/// `&mut SpoutOut<T, Id>` or a `&mut Direct<T, Id>`, and its stream is named after the parameter.
#[proc_macro_attribute]
pub fn spout(args: TokenStream, item: TokenStream) -> TokenStream {
    component::expand(support::Kind::Spout, args.into(), item.into()).into()
}

/// Makes the type of an `impl` block a bolt.
///
/// | Method | Takes, after `&mut self` |
/// |---|---|
/// | `execute`, or one `#[input]` method per type | a `T` or `Tracked<T>`, an optional `&Source`, and any outputs |
/// | `tick`, `flush`, `barrier` | any outputs |
/// | `timer`, in a bolt with state | an optional `Timestamp`, and any outputs |
/// | `finish` | an optional `End`, and any outputs |
/// | `prepare`, `cleanup` | |
///
/// Each may also take a `&Context`, and return a `Result`. An output is a `&mut Out<T>` or a
/// `&mut Direct<T>`, and its stream is named after the parameter. Input methods may be `async`, and
/// then take `&self`. If they are, `prepare` may be `async` too.
///
/// Unless the bolt is async, a method that may emit may also borrow any `State`, `ListState`, `MapState`
/// and `SharedTable`. Each is named after its parameter too.
#[proc_macro_attribute]
pub fn bolt(args: TokenStream, item: TokenStream) -> TokenStream {
    component::expand(support::Kind::Bolt, args.into(), item.into()).into()
}

/// Declares components and wires them into a `Topology`.
///
/// | Statement | Meaning |
/// |---|---|
/// | `spout name(options) = expr;` | A spout. `expr` is cloned for each task, unless it is a closure `\|ctx\| ..`, which builds each. |
/// | `bolt name(options) = expr;` | A bolt, likewise. |
/// | `a => b by grouping;` | `b` subscribes to `a`'s first stream. |
/// | `a.stream => b by grouping;` | `b` subscribes to a named stream. |
/// | `a => b.input by grouping;` | Names the input method, where `b` has state and several inputs of generic types, as a join does. |
/// | `a.dead_letters => b by grouping;` | In a stateful topology, `b` gets the inputs that the bolt `a` gives up on. |
/// | `a.stream => _;` | The stream needs no subscriber. |
/// | `feedback a => b by grouping;` | An edge that closes a cycle. |
///
/// Options are the methods of `storm_core::topology::Options`, as in `(executors = 2, tasks = 4)`.
/// The groupings are `shuffle`, `local_or_shuffle`, `fields(a, b)`, `partial_key(a)`, `all`,
/// `global`, `none`, `direct` and `custom(expr)`. All but the last two need `storm-grouping`.
/// A field may be nested, as in `fields(payer.card)`, or a position, as in `fields(0)`.
/// `fields(self)` makes the whole tuple the key.
#[proc_macro]
pub fn topology(input: TokenStream) -> TokenStream {
    topology::expand(input.into()).into()
}
