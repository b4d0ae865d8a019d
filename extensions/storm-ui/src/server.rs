use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::routing::get;
use axum::{Router, middleware};
use tokio::sync::SetOnce;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::audience::{self, Audience};
use crate::caller::Caller;
use crate::guard::{self, Access, Guard};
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
    stop: Arc<SetOnce<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub(crate) fn start(
        listener: TcpListener,
        guard: Guard,
        topologies: Topologies,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let (watchlist, stop) = (Arc::new(Watchlist::new(topologies)), Arc::new(SetOnce::new()));
        let (report, started) = std::sync::mpsc::channel();
        let stopped = stop.clone();
        // The runtime is made on its own thread, as it may not be dropped inside the caller's.
        let thread = thread::Builder::new().name("storm-ui".to_owned()).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let served = runtime.and_then(|runtime| {
                let served = runtime.block_on(async {
                    let listener = tokio::net::TcpListener::from_std(listener)?;
                    drop(report.send(Ok(())));
                    serve(listener, guard, watchlist, stopped).await
                });
                // An action may be waiting for a task that is stuck.
                runtime.shutdown_background();
                served
            });
            drop(report.send(served));
        })?;
        started.recv().map_err(io::Error::other)??;
        tracing::debug!(%address, "the UI is listening");
        Ok(Self { address, stop, thread: Some(thread) })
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

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.set(()).expect("a server is dropped once");
        // The panic hook has reported any panic.
        drop(self.thread.take().map(JoinHandle::join));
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
    let routes = routes(guard, watchlist.clone(), audience.clone());
    let serving = axum::serve(listener, routes.into_make_service_with_connect_info::<Caller>())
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

fn routes(guard: Guard, watchlist: Arc<Watchlist>, audience: Arc<Audience>) -> Router {
    let require = |access| middleware::from_fn_with_state(access, guard::require);
    Router::new()
        .nest("/api/v1", api::routes())
        .route_layer(middleware::from_fn_with_state(audience, audience::note))
        .route_layer(require(Access::All))
        .route("/metrics", get(scrape::metrics).route_layer(require(Access::Metrics)))
        .route("/health", get(health::check))
        .merge(assets::routes())
        .fallback(api::no_such_path)
        .method_not_allowed_fallback(api::wrong_method)
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::admit))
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
