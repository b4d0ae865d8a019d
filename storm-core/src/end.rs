/// Why a run is ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum End {
    /// Every spout is done.
    InputEnded,
    /// The topology was killed, so the bolt may have seen only part of the input.
    Killed,
}
