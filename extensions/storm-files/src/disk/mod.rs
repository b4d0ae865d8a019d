//! What can be learnt from the file system: which files an input names, which of their neighbours
//! are rotated from them, and whether two files are the same.

mod detached;
mod fingerprint;
mod folders;
pub mod names;
mod selection;
mod stamp;

pub use detached::{Detached, MOST_OPEN};
pub use fingerprint::{Fingerprint, HEAD_BYTES, Handle};
pub use folders::{Folders, Relative, resolve};
pub use selection::{Found, Selection, Share};
pub use stamp::{FileId, Stamp, is_race, race};
