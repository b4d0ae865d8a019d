//! What `storm-ui`'s HTTP API takes and answers.
//!
//! The server and `stormctl` use these types, and the page is checked against TypeScript
//! declarations that are generated from them. A field that has Storm's name has Storm's meaning and
//! JSON type. A moment is in seconds since 1970, unless its name says otherwise.

#![expect(missing_docs, reason = "most fields are Storm's, and the manual has those")]

/// Declares types that travel as JSON, and lists them for the page.
macro_rules! json_types {
    ($($(#[$attribute:meta])* pub $keyword:ident $name:ident $body:tt)*) => {
        $(
            #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
            #[cfg_attr(test, derive(ts_rs::TS))]
            #[serde(rename_all = "camelCase")]
            $(#[$attribute])*
            pub $keyword $name $body
        )*

        #[cfg(test)]
        pub(crate) fn declarations(config: &ts_rs::Config) -> Vec<String> {
            vec![$(<$name as ts_rs::TS>::decl(config)),*]
        }
    };
}

mod actions;
mod checkpoints;
mod component;
mod figures;
mod findings;
mod topology;

pub use actions::*;
pub use checkpoints::*;
pub use component::*;
pub use figures::*;
pub use findings::*;
pub use topology::*;

/// A client that reads over and over sends this header. A server whose run has ended then stays
/// for a moment, so that the client can see how.
pub const WATCHING: &str = "storm-ui-watching";

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../storm-ui/web/answers.d.ts");
    const COMMAND: &str = "STORM_API_WRITE=1 cargo test -p storm-api";

    #[test]
    fn the_pages_declarations_are_up_to_date() {
        let config = ts_rs::Config::new().with_large_int("number");
        let modules = [
            actions::declarations,
            checkpoints::declarations,
            component::declarations,
            figures::declarations,
            findings::declarations,
            topology::declarations,
        ];
        let all = modules.map(|declare| declare(&config)).concat().join("\n\n");
        let lines: String = all.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        let wanted = format!("// Generated from storm-api's types, by `{COMMAND}`.\n\n{lines}");
        if env::var_os("STORM_API_WRITE").is_some() {
            fs::write(PATH, &wanted).unwrap();
        }
        assert!(fs::read_to_string(PATH).unwrap() == wanted, "run `{COMMAND}`");
    }
}
