use std::net::SocketAddr;
use std::{fmt, io};

use storm_guard::{Guard, ListenError, SHORTEST_PUBLIC_TOKEN, listen};

use crate::{Server, Topologies};

/// Where to listen, and whom to let in.
#[derive(Clone)]
#[must_use]
pub struct Ui {
    address: String,
    token: Option<String>,
}

/// Why the UI was not started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UiError {
    /// The address is not a host and a port.
    #[error("the UI's address {address:?} is not usable: {cause}; write it like 127.0.0.1:8080")]
    BadAddress {
        /// The address that was given.
        address: String,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// Other machines could reach the address, and there is no token, or only a short one.
    #[error(
        "the UI's address {0} is open to other machines, which could kill topologies; set a token \
         of at least {SHORTEST_PUBLIC_TOKEN} characters, or listen on 127.0.0.1"
    )]
    NeedsToken(SocketAddr),
    /// The token could not be sent in an HTTP header.
    #[error("the UI's token is empty or has a space or a non-ASCII character; use visible ASCII")]
    BadToken,
    /// The address is taken, or is not this machine's.
    #[error("the UI cannot listen on {address}: {cause}; choose another, or port 0 for any")]
    Listen {
        /// The address that was given.
        address: String,
        /// The operating system's answer.
        cause: io::Error,
    },
    /// The operating system refused a thread or a file descriptor.
    #[error("could not start the UI's thread: {0}; raise the process's limits")]
    Spawn(io::Error),
}

impl Ui {
    /// A UI on `127.0.0.1:8080`, with no token. On Linux, other users of the machine then get only
    /// its metrics and health.
    pub fn new() -> Self {
        Self { address: "127.0.0.1:8080".to_owned(), token: None }
    }

    /// The host and port to listen on. Port 0 takes any free one. An address other than loopback
    /// needs a [`token`](Self::token).
    pub fn address(self, address: impl ToString) -> Self {
        Self { address: address.to_string(), ..self }
    }

    /// Shows and changes nothing without `Authorization: Bearer <token>`. The page asks for it.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Serves a `&LocalCluster`'s present and future topologies, or one `&Running` topology, from a
    /// thread of its own.
    ///
    /// # Errors
    /// If the address or the token is unusable, or the address needs a token.
    pub fn serve(self, topologies: impl Into<Topologies>) -> Result<Server, UiError> {
        let Self { address, token } = self;
        let listener = listen(&address, token.as_deref()).map_err(|error| match error {
            ListenError::BadAddress(cause) => UiError::BadAddress { address, cause },
            ListenError::NeedsToken(open) => UiError::NeedsToken(open),
            ListenError::BadToken => UiError::BadToken,
            ListenError::Bind(cause) => UiError::Listen { address, cause },
        })?;
        let guard = Guard::new("the UI", token.as_deref());
        Server::start(listener, guard, topologies.into()).map_err(UiError::Spawn)
    }
}

impl Default for Ui {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Ui {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let token = self.token.as_ref().map(|_| "<redacted>");
        f.debug_struct("Ui").field("address", &self.address).field("token", &token).finish()
    }
}
