//! A frame is a 32-bit big-endian length, and that many bytes. An empty one only shows life.

use std::time::Duration;

use storm_local::worker::LARGEST_MESSAGE;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, LengthDelimitedCodec};

use super::Broken;

/// Each end writes at least this often.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// A connection that brings no byte for this long is given up. A slow one never is.
pub const SILENCE: Duration = Duration::from_secs(5);
const READ_BYTES: usize = 64 << 10;

pub struct Frames<R> {
    input: R,
    codec: LengthDelimitedCodec,
    buffer: BytesMut,
}

impl<R: AsyncRead + Unpin> Frames<R> {
    pub fn new(input: R) -> Self {
        let codec = LengthDelimitedCodec::builder().max_frame_length(LARGEST_MESSAGE).new_codec();
        Self { input, codec, buffer: BytesMut::new() }
    }

    pub async fn next(&mut self) -> Result<BytesMut, Broken> {
        loop {
            match self.codec.decode(&mut self.buffer).map_err(|_| Broken::TooLarge)? {
                Some(frame) if frame.is_empty() => continue,
                Some(frame) => return Ok(frame),
                None => self.buffer.reserve(READ_BYTES),
            }
            if timeout(SILENCE, self.input.read_buf(&mut self.buffer)).await?? == 0 {
                return Err(Broken::Closed);
            }
        }
    }
}

pub async fn write(
    output: &mut (impl AsyncWrite + Unpin),
    frames: impl IntoIterator<Item = &[u8]>,
) -> Result<(), Broken> {
    // Gathered, so that small messages share a TLS record and a system call.
    let mut bytes = Vec::new();
    for frame in frames {
        bytes.extend(u32::try_from(frame.len()).map_err(|_| Broken::TooLarge)?.to_be_bytes());
        bytes.extend_from_slice(frame);
    }
    output.write_all(&bytes).await?;
    Ok(output.flush().await?)
}
