use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::{Router, middleware};
use storm_guard::{Access, Background, Guard};
use tokio::sync::SetOnce;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::audience::{self, Audience};
use crate::topologies::{Topologies, Watchlist};
use crate::{api, assets, health, scrape};

/// How often the topologies are looked at, for the charts.
const STEP: Duration = Duration::from_secs(1);
/// How long requests may take to finish. The answer to a kill races with the end of `main`.
const GRACE: Duration = Duration::from_secs(2);

/// A UI that is being served. It stops when dropped.
///
/// If a run has ended while a page or `stormctl monitor` was watching, the drop takes a few seconds,
/// in which they can see how it ended.
///
/// Until then it is a handle on its topologies, and so keeps their cluster alive.
#[derive(Debug)]
#[must_use = "the UI stops when this is dropped"]
pub struct Server {
    address: SocketAddr,
    _thread: Background,
}

impl Server {
    pub(crate) fn start(
        listener: TcpListener,
        guard: Guard,
        topologies: Topologies,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let watchlist = Arc::new(Watchlist::new(topologies));
        let thread = Background::spawn("storm-ui", move |stop| {
            Ok(serve(tokio::net::TcpListener::from_std(listener)?, guard, watchlist, stop))
        })?;
        tracing::debug!(%address, "the UI is listening");
        Ok(Self { address, _thread: thread })
    }

    /// The address that it listens on, with the port that was chosen for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What to open in a browser on this machine, such as `http://127.0.0.1:8080`.
    pub fn url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
            address.set_ip(if address.is_ipv4() { v4 } else { v6 });
        }
        format!("http://{address}")
    }
}

async fn serve(
    listener: tokio::net::TcpListener,
    guard: Guard,
    watchlist: Arc<Watchlist>,
    stop: Arc<SetOnce<()>>,
) -> io::Result<()> {
    let (audience, closing) = (Arc::new(Audience::default()), Arc::new(SetOnce::new()));
    let closed = closing.clone();
    let routes = routes(&guard, watchlist.clone(), audience.clone());
    let serving = axum::serve(listener, guard.admit(routes))
        .with_graceful_shutdown(async move { *closed.wait().await });
    let close = async {
        stop.wait().await;
        if watchlist.latest().iter().any(|topology| topology.has_ended()) {
            audience.await_last_look().await;
        }
        closing.set(()).expect("it closes once");
        sleep(GRACE).await;
    };
    tokio::select! {
        served = serving => served,
        () = keep_records(&watchlist) => Ok(()),
        () = close => Ok(()),
    }
}

fn routes(guard: &Guard, watchlist: Arc<Watchlist>, audience: Arc<Audience>) -> Router {
    let api = Router::new()
        .nest("/api/v1", api::routes())
        .route_layer(middleware::from_fn_with_state(audience, audience::note));
    let metrics = Router::new().route("/metrics", get(scrape::metrics));
    (guard.require(Access::All, api))
        .merge(guard.require(Access::Metrics, metrics))
        .route("/health", get(health::check))
        .merge(assets::routes())
        .fallback(api::no_such_path)
        .method_not_allowed_fallback(api::wrong_method)
        .with_state(watchlist)
}

async fn keep_records(watchlist: &Watchlist) {
    let mut steps = interval(STEP);
    steps.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        steps.tick().await;
        watchlist.all().iter().for_each(|topology| topology.record());
    }
}
