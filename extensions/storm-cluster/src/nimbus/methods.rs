//! The methods of the service `Nimbus` in `storm.thrift` that we call, each a struct of its arguments.

use super::codec::{Thrift, structs};
use super::types::{
    BeginDownloadResult, ClusterSummary, KillOptions, ListBlobsResult, NimbusSummary,
    ReadableBlobMeta, SettableBlobMeta, StormTopology, TopologyInfo, TopologySummary,
};

pub trait Method: Thrift {
    const NAME: &str;
    type Reply: Thrift;

    /// What the exception with this id means, if it is one that callers tell apart.
    fn refusal(&self, id: i16) -> Option<Refusal>;
}

pub enum Refusal {
    Unauthorised,
    /// There is no topology or blob of this name.
    Missing(String),
    NameInUse(String),
}

macro_rules! methods {
    ($(
        $wire_name:literal: $name:ident $arguments:tt -> $reply:ty,
        throws [$($id:literal: $refusal:ident $(($subject:ident))?),*];
    )*) => {$(
        structs! { $name $arguments }

        impl Method for $name {
            const NAME: &str = $wire_name;
            type Reply = $reply;

            fn refusal(&self, id: i16) -> Option<Refusal> {
                match id {
                    $($id => Some(Refusal::$refusal $((self.$subject.clone()))?),)*
                    _ => None,
                }
            }
        }
    )*};
}

methods! {
    "getLeader": GetLeader {} -> Option<NimbusSummary>,
        throws [1: Unauthorised];
    "getClusterInfo": GetClusterInfo {} -> ClusterSummary,
        throws [1: Unauthorised];
    "getTopologySummaryByName": GetTopologySummaryByName { 1: name: String } -> TopologySummary,
        throws [1: Missing(name), 2: Unauthorised];
    "getTopologyInfoByName": GetTopologyInfoByName { 1: name: String } -> TopologyInfo,
        throws [1: Missing(name), 2: Unauthorised];
    "getTopologyConf": GetTopologyConf { 1: topology_id: String } -> String,
        throws [1: Missing(topology_id), 2: Unauthorised];

    "submitTopology": SubmitTopology {
        1: name: String,
        2: uploaded_jar_location: String,
        3: json_conf: String,
        4: topology: StormTopology,
    } -> (),
        throws [1: NameInUse(name), 3: Unauthorised];
    "activate": Activate { 1: name: String } -> (),
        throws [1: Missing(name), 2: Unauthorised];
    "deactivate": Deactivate { 1: name: String } -> (),
        throws [1: Missing(name), 2: Unauthorised];
    "killTopologyWithOpts": KillTopologyWithOpts { 1: name: String, 2: options: KillOptions } -> (),
        throws [1: Missing(name), 2: Unauthorised];

    "beginFileUpload": BeginFileUpload {} -> String,
        throws [1: Unauthorised];
    "uploadChunk": UploadChunk { 1: location: String, 2: chunk: Vec<u8> } -> (),
        throws [1: Unauthorised];
    "finishFileUpload": FinishFileUpload { 1: location: String } -> (),
        throws [1: Unauthorised];

    "listBlobs": ListBlobs { 1: session: String } -> ListBlobsResult,
        throws [];
    "getBlobMeta": GetBlobMeta { 1: key: String } -> ReadableBlobMeta,
        throws [1: Unauthorised, 2: Missing(key)];
    "beginCreateBlob": BeginCreateBlob { 1: key: String, 2: meta: SettableBlobMeta } -> String,
        throws [1: Unauthorised];
    "beginUpdateBlob": BeginUpdateBlob { 1: key: String } -> String,
        throws [1: Unauthorised, 2: Missing(key)];
    "uploadBlobChunk": UploadBlobChunk { 1: session: String, 2: chunk: Vec<u8> } -> (),
        throws [1: Unauthorised];
    "finishBlobUpload": FinishBlobUpload { 1: session: String } -> (),
        throws [1: Unauthorised];
    "beginBlobDownload": BeginBlobDownload { 1: key: String } -> BeginDownloadResult,
        throws [1: Unauthorised, 2: Missing(key)];
    "downloadBlobChunk": DownloadBlobChunk { 1: session: String } -> Vec<u8>,
        throws [1: Unauthorised];
    "deleteBlob": DeleteBlob { 1: key: String } -> (),
        throws [1: Unauthorised, 2: Missing(key)];
}
