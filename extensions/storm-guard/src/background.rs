use std::io;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use tokio::sync::SetOnce;

/// A server's thread, which has a runtime of its own. Dropping this stops it, and waits for it.
#[derive(Debug)]
pub struct Background {
    stop: Arc<SetOnce<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    /// Calls `start` within the runtime, and runs the future that it returns. That must end soon after
    /// the cell is set.
    ///
    /// # Errors
    /// Those of `start`, and if the thread or the runtime cannot be made.
    pub fn spawn<F: Future>(
        name: &str,
        start: impl FnOnce(Arc<SetOnce<()>>) -> io::Result<F> + Send + 'static,
    ) -> io::Result<Self> {
        let (stop, (report, started)) = (Arc::new(SetOnce::new()), mpsc::channel());
        let stopped = stop.clone();
        // The runtime is made on its own thread, as it may not be dropped inside the caller's.
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let served = runtime.and_then(|runtime| {
                let served = runtime.block_on(async {
                    let serving = start(stopped)?;
                    drop(report.send(Ok(())));
                    serving.await;
                    Ok(())
                });
                // A request may be waiting for a task that is stuck.
                runtime.shutdown_background();
                served
            });
            drop(report.send(served));
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.set(()).expect("it is dropped once");
        // The panic hook has reported any panic.
        drop(self.thread.take().map(JoinHandle::join));
    }
}
