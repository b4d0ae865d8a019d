//! What `storm-ui` and `storm-drpc` share: who is let in, and the thread that serves them.
//!
//! Programs have no need of this crate. The manual's page on the UI has the rules.

mod background;
mod caller;
mod guard;
mod listen;

pub use background::Background;
pub use caller::Caller;
pub use guard::{Access, Guard, refusal};
pub use listen::{ListenError, SHORTEST_PUBLIC_TOKEN, listen};
