use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

/// Nothing limits the rate of guesses, so a token that faces a network has to be long.
pub const SHORTEST_PUBLIC_TOKEN: usize = 16;

/// Why an address is not listened on.
#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    /// It is not a host and a port.
    #[error("it is not usable: {0}; write it as HOST:PORT")]
    BadAddress(io::Error),
    /// Other machines could reach it, and there is no token, or only a short one.
    #[error(
        "{0} is open to other machines; set a token of at least {SHORTEST_PUBLIC_TOKEN} characters, \
         or listen on 127.0.0.1"
    )]
    NeedsToken(SocketAddr),
    /// The token could not be sent in an HTTP header.
    #[error("the token is empty or has a space or a non-ASCII character; use visible ASCII")]
    BadToken,
    /// It is taken, or is not this machine's.
    #[error("{0}; choose another, or port 0 for any")]
    Bind(io::Error),
}

/// Opens a listener that does not block, unless the token is too weak a guard for its address.
///
/// # Errors
/// If the address or the token is unusable, or the address needs a token.
pub fn listen(address: &str, token: Option<&str>) -> Result<TcpListener, ListenError> {
    if token.is_some_and(|it| it.is_empty() || !it.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(ListenError::BadToken);
    }
    let addresses: Vec<_> = address.to_socket_addrs().map_err(ListenError::BadAddress)?.collect();
    if let Some(&open) = addresses.iter().find(|it| !it.ip().to_canonical().is_loopback())
        && token.map_or(0, str::len) < SHORTEST_PUBLIC_TOKEN
    {
        return Err(ListenError::NeedsToken(open));
    }
    let listener = TcpListener::bind(&*addresses).map_err(ListenError::Bind)?;
    listener.set_nonblocking(true).map(|()| listener).map_err(ListenError::Bind)
}
