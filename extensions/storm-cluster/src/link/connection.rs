//! The life of one connection, from either end.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::BoxFuture;
use storm_local::worker::{LinkError, PeerId};
use tokio::io::split;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::frame::{self, Frames, HEARTBEAT, SILENCE};
use super::hello::{Hello, Refusal, Welcome};
use super::{Broken, Network, Node, Stream};

/// A confirmation only frees the sender's copy, so it need not be prompt.
const CONFIRMATION_PAUSE: Duration = Duration::from_millis(5);

type Ended = Result<Infallible, Broken>;

impl Node {
    pub(super) async fn send_to(&self, network: &dyn Network, peer: usize) -> Ended {
        let (input, mut output) = split(timeout(SILENCE, network.dial(peer)).await??);
        let (mut frames, hello) =
            (Frames::new(input), Hello { from: self.identity.clone(), to: peer });
        frame::write(&mut output, [&serde_json::to_vec(&hello)?[..]]).await?;
        let answer: Result<Welcome, Refusal> = serde_json::from_slice(&frames.next().await?)?;
        let Welcome { incarnation, received } = answer?;
        let to = PeerId { worker: peer, incarnation };
        self.worker.meet(to)?;
        self.worker.resume(to, received)?;
        if self.troubles.lock().remove(&peer).is_some() {
            tracing::info!(topology = self.identity.topology(), "linked to worker {peer}");
        }

        let write = async {
            loop {
                let messages = timeout(HEARTBEAT, self.worker.next_messages(to)).await;
                let messages = messages.unwrap_or_else(|_| Ok(vec![Default::default()]))?;
                let frames: Vec<&[u8]> = messages.iter().map(|message| &message[..]).collect();
                frame::write(&mut output, frames).await?;
            }
        };
        let read = async {
            loop {
                let count =
                    frames.next().await?[..].try_into().map_err(|_| LinkError::Malformed)?;
                self.worker.confirm(to, u64::from_be_bytes(count))?;
            }
        };
        tokio::select! { biased; ended = read => ended, ended = write => ended }
    }

    pub(super) async fn receive_from(
        &self,
        stream: BoxFuture<'static, Result<Stream, Broken>>,
    ) -> Ended {
        let (input, mut output) = split(timeout(SILENCE, stream).await??);
        let mut frames = Frames::new(input);
        let hello: Hello = serde_json::from_slice(&frames.next().await?)?;
        let from = hello.from.origin;
        let received = self.identity.admits(&hello).and_then(|()| match self.worker.meet(from) {
            Err(LinkError::Malformed) => Err(Refusal::Shape),
            met => met.map_err(|_| Refusal::Replaced),
        });
        let incarnation = self.identity.origin.incarnation;
        let answer = received.clone().map(|received| Welcome { incarnation, received });
        frame::write(&mut output, [&serde_json::to_vec(&answer)?[..]]).await?;

        let (progress, mut received) = watch::channel(received?);
        // This never waits for a task, since credit has made room for whatever comes.
        let read = async {
            loop {
                let (message, number) = (frames.next().await?, *progress.borrow());
                self.worker.receive(from, number, &message)?;
                progress.send_replace(number + 1);
            }
        };
        let confirm = async {
            loop {
                drop(timeout(HEARTBEAT, received.changed()).await);
                let count = received.borrow_and_update().to_be_bytes();
                frame::write(&mut output, [&count[..]]).await?;
                sleep(CONFIRMATION_PAUSE).await;
            }
        };
        tokio::select! { biased; ended = confirm => ended, ended = read => ended }
    }
}
