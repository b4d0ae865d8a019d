//! Who is watching. A program usually exits as soon as its run has ended, and would take the news
//! of how it ended with it.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use storm_api::WATCHING;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

/// A watcher asks once a second. One that has been silent for this long has left.
const SILENCE: Duration = Duration::from_secs(4);
/// Once one watcher has asked, the others do within this.
const ROUND: Duration = Duration::from_millis(1_500);

/// When a watcher last asked.
#[derive(Default)]
pub struct Audience(watch::Sender<Option<Instant>>);

impl Audience {
    /// Returns once those who are watching have had another look, and at once if there are none.
    pub async fn await_last_look(&self) {
        let mut looks = self.0.subscribe();
        let left = looks.borrow().and_then(|last| SILENCE.checked_sub(last.elapsed()));
        if let Some(left) = left
            && timeout(left, looks.changed()).await.is_ok()
        {
            sleep(ROUND).await;
        }
    }
}

pub async fn note(State(audience): State<Arc<Audience>>, request: Request, next: Next) -> Response {
    if request.headers().contains_key(WATCHING) {
        audience.0.send_replace(Some(Instant::now()));
    }
    next.run(request).await
}
