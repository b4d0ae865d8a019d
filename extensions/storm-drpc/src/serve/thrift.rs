//! The service `DistributedRPC` of Storm's `storm.thrift`: framed transport, binary protocol.

use std::sync::Arc;

use axum::serve::Listener;
use futures_util::{SinkExt, StreamExt};
use storm_guard::Caller;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol,
    TMessageIdentifier, TMessageType, TOutputProtocol, TType,
};
use thrift::{ApplicationError, ApplicationErrorKind, TConfiguration};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

use super::catalogue::{Catalogue, Kind, LARGEST_REQUEST, Refusal};

const STRANGER: &str = "DRPC answers over Thrift only to the user that runs it, and to root; start it \
                        with `thrift_unguarded` to let others in";

enum Outcome {
    Answer(String),
    /// A `DRPCExecutionException`.
    Refused(Refusal),
    /// An `AuthorizationException`.
    Unauthorised,
    /// A `TApplicationException`.
    UnknownMethod,
}

pub async fn serve(mut listener: TcpListener, is_guarded: bool, catalogue: Arc<Catalogue>) {
    loop {
        // This one pauses after an error, and tries again.
        let (stream, _) = Listener::accept(&mut listener).await;
        tokio::spawn(attend(stream, is_guarded, catalogue.clone()));
    }
}

/// A frame that is too large or is not Thrift costs its connection.
async fn attend(mut stream: TcpStream, is_guarded: bool, catalogue: Arc<Catalogue>) -> Option<()> {
    let is_refused = is_guarded && Caller::of(&stream).is_stranger();
    stream.set_nodelay(true).ok()?;
    let (reader, writer) = stream.split();
    let codec = |limit| LengthDelimitedCodec::builder().max_frame_length(limit).new_codec();
    let mut requests = FramedRead::new(reader, codec(LARGEST_REQUEST));
    let mut replies = FramedWrite::new(writer, codec(i32::MAX as usize));
    loop {
        let (call, [function, arguments]) = read(requests.next().await?.ok()?).ok()?;
        let outcome = if is_refused {
            Outcome::Unauthorised
        } else if call.name != "execute" {
            Outcome::UnknownMethod
        } else {
            let answer = catalogue.call(&function, arguments).await;
            answer.map_or_else(Outcome::Refused, |(_, answer)| Outcome::Answer(answer))
        };
        replies.send(write(call, outcome).ok()?).await.ok()?;
    }
}

/// Java leaves out an argument that is `null`, which is then empty.
fn read(frame: BytesMut) -> thrift::Result<(TMessageIdentifier, [String; 2])> {
    let limits = TConfiguration::builder().max_string_size(Some(frame.len())).build()?;
    let mut input = TBinaryInputProtocol::with_config(&frame[..], false, limits);
    let (call, mut texts) = (input.read_message_begin()?, <[String; 2]>::default());
    loop {
        let field = input.read_field_begin()?;
        match (field.field_type, field.id) {
            (TType::Stop, _) => return Ok((call, texts)),
            (TType::String, Some(id @ (1 | 2))) => texts[id as usize - 1] = input.read_string()?,
            (other, _) => input.skip(other)?,
        }
    }
}

/// A result is a struct, with the answer as field 0 or an exception as any other.
fn write(call: TMessageIdentifier, outcome: Outcome) -> thrift::Result<Bytes> {
    let mut bytes = Vec::new();
    let output = &mut TBinaryOutputProtocol::new(&mut bytes, true);
    let is_known = !matches!(outcome, Outcome::UnknownMethod);
    let message_type = if is_known { TMessageType::Reply } else { TMessageType::Exception };
    output.write_message_begin(&TMessageIdentifier { message_type, ..call })?;
    match outcome {
        Outcome::Answer(answer) => field(output, 0, TType::String)?.write_string(&answer)?,
        Outcome::Refused(Refusal { kind, message }) => {
            field(field(output, 1, TType::Struct)?, 1, TType::String)?.write_string(&message)?;
            field(output, 2, TType::I32)?.write_i32(exception_type(kind))?;
            output.write_field_stop()?;
        }
        Outcome::Unauthorised => {
            field(field(output, 2, TType::Struct)?, 1, TType::String)?.write_string(STRANGER)?;
            output.write_field_stop()?;
        }
        Outcome::UnknownMethod => {
            let error = ApplicationError::new(
                ApplicationErrorKind::UnknownMethod,
                "DRPC has only `execute`",
            );
            thrift::Error::write_application_error_to_out_protocol(&error, output)?;
        }
    }
    if is_known {
        output.write_field_stop()?;
    }
    Ok(bytes.into())
}

/// In the binary protocol, nothing begins a struct or ends a field.
fn field<O: TOutputProtocol>(output: &mut O, id: i16, ty: TType) -> thrift::Result<&mut O> {
    output.write_field_begin(&TFieldIdentifier::new("", ty, id)).map(|()| output)
}

/// `INTERNAL_ERROR`, `SERVER_SHUTDOWN`, `SERVER_TIMEOUT` and `FAILED_REQUEST`.
fn exception_type(kind: Kind) -> i32 {
    match kind {
        Kind::Internal => 0,
        Kind::Unavailable => 1,
        Kind::Timeout => 2,
        Kind::Unknown | Kind::Failed => 3,
    }
}
