use std::sync::Arc;

use crate::TaskId;

/// Where a tuple came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub(crate) component: Arc<str>,
    pub(crate) stream: &'static str,
    pub(crate) task: TaskId,
}

impl Source {
    /// The sending component's name.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// The stream's name.
    pub fn stream(&self) -> &'static str {
        self.stream
    }

    /// The sending task.
    pub fn task(&self) -> TaskId {
        self.task
    }
}
