//! Decides whose fault it is that Redis has refused a command.

use redis::ServerError;

pub enum Blame {
    Tuple,
    /// The key holds another type, which is the tuple's fault only if the tuple chose the key.
    Key,
    /// The server's state, which may change. With the remedy.
    Server(&'static str),
    /// The program, or the kind of server. With the remedy.
    Setup(&'static str),
}

const RIGHTS: &str = "check the URL's user and password, and that user's ACL";

/// Many causes share the code `ERR`, and differ in how their text begins.
const BY_TEXT: [(&str, Blame); 9] = [
    ("unknown command", Blame::Setup("check the command's name, and the server's modules")),
    ("unknown subcommand", Blame::Setup("check the command's name, and the server's version")),
    ("Error compiling script", Blame::Setup("correct the script")),
    ("Unknown Redis command called from script", Blame::Setup("correct the script")),
    ("Function not found", Blame::Server("load the function")),
    ("max number of clients", Blame::Server("raise `maxclients`")),
    ("The stream has exhausted", Blame::Server("make the stream again")),
    ("The user executing the script", Blame::Server(RIGHTS)),
    ("ACL failure in script", Blame::Server(RIGHTS)),
];

pub fn blame(refusal: &ServerError) -> Blame {
    match refusal.code() {
        "WRONGTYPE" => Blame::Key,
        "OOM" => Blame::Server("free some memory, or raise `maxmemory`"),
        "NOSCRIPT" => Blame::Server("load the script again, or send it with `EVAL`"),
        "DENIED" | "NOAUTH" | "NOPERM" | "WRONGPASS" => Blame::Server(RIGHTS),
        "BUSY" | "LOADING" | "MASTERDOWN" | "MISCONF" | "NOREPLICAS" | "READONLY" | "UNBLOCKED" => {
            Blame::Server("check the server")
        }
        "ASK" | "CLUSTERDOWN" | "CROSSSLOT" | "MOVED" | "TRYAGAIN" => {
            Blame::Setup("Redis Cluster is not supported, so use a single server")
        }
        _ => {
            let text = refusal.details().unwrap_or_default();
            let known = BY_TEXT.into_iter().find(|(start, _)| text.starts_with(start));
            known.map_or(Blame::Tuple, |(_, blame)| blame)
        }
    }
}
