//! Serves functions to Storm's clients.

mod catalogue;
mod http;
mod thrift;

use std::fmt::{self, Display};
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::str::FromStr;
use std::sync::Arc;

use catalogue::{Catalogue, Served};
use futures_util::future::OptionFuture;
use storm_core::{Tuple, json};
use storm_guard::{Background, Guard, ListenError, listen};

use crate::Function;

/// Which functions to serve, where, and to whom.
#[derive(Default)]
#[must_use]
pub struct Drpc {
    catalogue: Catalogue,
    repeated: Option<String>,
    http: Option<String>,
    /// With whether it is guarded.
    thrift: Option<(String, bool)>,
    token: Option<String>,
}

/// Functions that are being served. It stops when dropped.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Server {
    http: Option<SocketAddr>,
    thrift: Option<SocketAddr>,
    _thread: Background,
}

/// Why a server was not started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// It was given no function, or no address.
    #[error("DRPC has nothing to do; give it a function, and an address with `http` or `thrift`")]
    Incomplete,
    /// Two functions have this name.
    #[error("DRPC has two functions called `{0}`; rename one")]
    RepeatedName(String),
    /// An address is unusable, or needs a token.
    #[error("DRPC cannot listen on {address:?}: {cause}")]
    Listen {
        /// The address that was given.
        address: String,
        /// Why not.
        cause: String,
    },
    /// The operating system refused a thread or a file descriptor.
    #[error("could not start DRPC's thread: {0}; raise the process's limits")]
    Spawn(#[from] io::Error),
}

impl Drpc {
    /// It has no function, and listens nowhere.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves a function whose arguments are parsed from plain text, and whose answer is displayed.
    pub fn text<Q, R, A>(self, function: &Function<Q, R, A>) -> Self
    where
        Q: Tuple + FromStr<Err: Display>,
        R: Tuple,
        A: Display + Send + 'static,
    {
        let read = |text: &str| text.parse().map_err(|error: Q::Err| error.to_string());
        let served =
            Served::new(function, "text/plain; charset=utf-8", read, |it| Ok(it.to_string()));
        self.add(function.name(), served)
    }

    /// Serves a function whose arguments and answer are JSON.
    pub fn json<Q: Tuple, R: Tuple, A: Tuple>(self, function: &Function<Q, R, A>) -> Self {
        let read = |text: &str| json::decode_str(text).map_err(|error| error.to_string());
        let write = |answer: A| {
            let mut bytes = Vec::new();
            json::encode(&answer, &mut bytes).map_err(|error| error.to_string())?;
            String::from_utf8(bytes).map_err(|error| error.to_string())
        };
        self.add(function.name(), Served::new(function, "application/json", read, write))
    }

    /// Serves Storm's HTTP paths at this host and port, which for Storm is 3774. An address other than
    /// loopback needs a [`token`](Self::token).
    pub fn http(self, address: impl ToString) -> Self {
        Self { http: Some(address.to_string()), ..self }
    }

    /// Has HTTP answer nothing without `Authorization: Bearer <token>`.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Serves Storm's `DRPCClient` at this host and port, which for Storm is 3772. That client sends no
    /// token, so the address must be loopback. On Linux, only this user and root are answered.
    pub fn thrift(self, address: impl ToString) -> Self {
        Self { thrift: Some((address.to_string(), true)), ..self }
    }

    /// The same at any address, for **anyone who can reach it**.
    pub fn thrift_unguarded(self, address: impl ToString) -> Self {
        Self { thrift: Some((address.to_string(), false)), ..self }
    }

    /// Starts to serve, from a thread of its own.
    ///
    /// # Errors
    /// If it has no function or address, two functions have one name, or an address is unusable.
    pub fn serve(self) -> Result<Server, ServeError> {
        let Self { catalogue, repeated, http, thrift, token } = self;
        if let Some(name) = repeated {
            return Err(ServeError::RepeatedName(name));
        } else if catalogue.is_empty() || (http.is_none() && thrift.is_none()) {
            return Err(ServeError::Incomplete);
        }
        let is_guarded = thrift.as_ref().is_some_and(|&(_, is_guarded)| is_guarded);
        let http =
            http.map(|address| open(address, |it| listen(it, token.as_deref()))).transpose()?;
        let thrift = thrift.map(|(address, _)| open_thrift(address, is_guarded)).transpose()?;
        let address =
            |it: &Option<TcpListener>| it.as_ref().map(TcpListener::local_addr).transpose();
        let addresses = (address(&http)?, address(&thrift)?);

        let (catalogue, guard) = (Arc::new(catalogue), Guard::new("DRPC", token.as_deref()));
        let thread = Background::spawn("storm-drpc", move |stop| {
            let [http, thrift] = [http, thrift].map(|it| it.map(tokio::net::TcpListener::from_std));
            let routes = http::routes(&guard, catalogue.clone());
            let http =
                http.transpose()?.map(|it| axum::serve(it, guard.admit(routes)).into_future());
            let thrift = thrift.transpose()?.map(|it| thrift::serve(it, is_guarded, catalogue));
            Ok(async move {
                let serving =
                    async { tokio::join!(OptionFuture::from(http), OptionFuture::from(thrift)) };
                tokio::select! {
                    _ = serving => {}
                    _ = stop.wait() => {}
                }
            })
        })?;
        Ok(Server { http: addresses.0, thrift: addresses.1, _thread: thread })
    }

    fn add(mut self, name: &str, served: Served) -> Self {
        if !self.catalogue.add(name, served) {
            self.repeated = Some(name.to_owned());
        }
        self
    }
}

fn open<E: Display>(
    address: String,
    listen: impl FnOnce(&str) -> Result<TcpListener, E>,
) -> Result<TcpListener, ServeError> {
    listen(&address).map_err(|cause| ServeError::Listen { address, cause: cause.to_string() })
}

fn open_thrift(address: String, is_guarded: bool) -> Result<TcpListener, ServeError> {
    if !is_guarded {
        return open(address, |it| {
            TcpListener::bind(it)
                .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
        });
    }
    open(address, |it| {
        listen(it, None).map_err(|error| match error {
            ListenError::NeedsToken(_) => {
                "it is open to other machines, and Thrift has no token; listen on \
                 127.0.0.1, or use `thrift_unguarded`"
                    .to_owned()
            }
            error => error.to_string(),
        })
    })
}

impl Server {
    /// Where it serves HTTP, with the port that was chosen for port 0.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http
    }

    /// The same for Thrift.
    pub fn thrift_address(&self) -> Option<SocketAddr> {
        self.thrift
    }
}

impl fmt::Debug for Drpc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut drpc = f.debug_struct("Drpc");
        drpc.field("http", &self.http).field("thrift", &self.thrift).finish_non_exhaustive()
    }
}
