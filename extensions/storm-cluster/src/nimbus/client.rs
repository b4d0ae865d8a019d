//! One connection to a Nimbus: framed transport, binary protocol.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TInputProtocol, TMessageIdentifier, TMessageType,
    TOutputProtocol,
};
use thrift::transport::{TFramedReadTransport, TFramedWriteTransport};

use super::codec::{Field, Thrift, read_fields};
use super::methods::{GetLeader, Method, Refusal};
use super::types::Exception;
use crate::ClusterError;

const DEFAULT_PORT: u16 = 6627;
const TLS_ALERT: u8 = 0x15;
const SASL_BAD: u8 = 3;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A seed that hangs must not keep the others from being tried.
const FIRST_REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// A submit may wait a minute for a standby to copy the program.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
const ELECTION_POLL: Duration = Duration::from_millis(500);

pub type Verdict<R> = Result<R, ClusterError>;

pub struct Nimbus {
    address: String,
    socket: TcpStream,
}

impl Nimbus {
    /// Asks each seed for the leader. While one answers, an election is given `patience` to end.
    pub fn leader(seeds: &[String], patience: Duration) -> Result<Self, ClusterError> {
        let began = Instant::now();
        loop {
            let (mut reasons, mut is_electing) = (Vec::new(), false);
            for seed in seeds {
                match Self::leader_by(seed, &mut is_electing) {
                    Ok(leader) => return Ok(leader),
                    Err(error @ ClusterError::Authentication { .. }) => return Err(error),
                    Err(ClusterError::Nimbus { nimbus, cause, .. }) => {
                        reasons.push(format!("{nimbus}: {cause}"))
                    }
                    Err(error) => reasons.push(error.to_string()),
                }
            }
            if !is_electing || began.elapsed() >= patience {
                reasons.extend(seeds.is_empty().then(|| "no seed was given".to_owned()));
                return Err(ClusterError::NoNimbus(reasons));
            }
            std::thread::sleep(ELECTION_POLL);
        }
    }

    fn leader_by(seed: &str, has_answered: &mut bool) -> Result<Self, ClusterError> {
        let mut seed = Self::connect(seed)?;
        let leader = seed.call(GetLeader {});
        // With no leader it throws an exception that it does not declare.
        *has_answered |= !matches!(leader, Err(ClusterError::Io { .. }));
        let leader =
            leader?.ok_or_else(|| seed.failure(GetLeader::NAME, "it knows of no leader"))?;
        let leader = Self::connect(&host_and_port(&leader.host, leader.port))?;
        leader.socket.set_read_timeout(Some(REPLY_TIMEOUT)).map_err(leader.lost())?;
        Ok(leader)
    }

    fn connect(address: &str) -> Result<Self, ClusterError> {
        let has_port =
            address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let address =
            if has_port { address.to_owned() } else { format!("{address}:{DEFAULT_PORT}") };
        let open = || {
            let mut socket = Err(io::ErrorKind::AddrNotAvailable.into());
            for candidate in address.to_socket_addrs()? {
                socket =
                    socket.or_else(|_| TcpStream::connect_timeout(&candidate, CONNECT_TIMEOUT));
            }
            let socket = socket?;
            socket.set_read_timeout(Some(FIRST_REPLY_TIMEOUT))?;
            socket.set_write_timeout(Some(REPLY_TIMEOUT))?;
            socket.set_nodelay(true).map(|()| socket)
        };
        let socket = open().map_err(ClusterError::io(format!("connect to {address}")))?;
        Ok(Self { address, socket })
    }

    pub fn call<M: Method>(&mut self, arguments: M) -> Result<M::Reply, ClusterError> {
        self.ask(arguments)?
    }

    /// The inner error is a refusal. After the outer, Nimbus may or may not have acted.
    pub fn ask<M: Method>(&mut self, arguments: M) -> Result<Verdict<M::Reply>, ClusterError> {
        self.send(&arguments).map_err(|error| self.broken(M::NAME, error))?;
        self.refuse_handshakes()?;
        let result = self.receive().map_err(|error| self.broken(M::NAME, error))?;
        Ok(result.map_err(|(id, Exception { msg })| match arguments.refusal(id) {
            Some(Refusal::Unauthorised) => self.demands(msg),
            Some(Refusal::Missing(name)) => ClusterError::NotFound(name),
            Some(Refusal::NameInUse(name)) => storm_local::SubmitError::NameInUse(name).into(),
            None => self.failure(M::NAME, msg),
        }))
    }

    fn send<M: Method>(&self, arguments: &M) -> thrift::Result<()> {
        let mut output = TBinaryOutputProtocol::new(TFramedWriteTransport::new(&self.socket), true);
        output.write_message_begin(&TMessageIdentifier::new(M::NAME, TMessageType::Call, 1))?;
        arguments.write(&mut output)?;
        output.flush()
    }

    /// A server that expected a TLS handshake sends an alert, and one that expected SASL hangs up.
    fn refuse_handshakes(&self) -> Result<(), ClusterError> {
        let mut first = [0];
        match self.socket.peek(&mut first) {
            Ok(1) if first == [TLS_ALERT] => Err(self.demands("TLS".into())),
            Ok(1) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                Err(self.lost()(io::ErrorKind::TimedOut.into()))
            }
            Err(error) if error.kind() != io::ErrorKind::ConnectionReset => Err(self.lost()(error)),
            _ if self.speaks_sasl() => Err(self.demands("SASL".into())),
            _ => Err(self.lost()(io::Error::other("it hung up"))),
        }
    }

    /// Offers a mechanism that no server has. Only one that speaks SASL says so.
    fn speaks_sasl(&self) -> bool {
        let mut status = [0];
        let offer = |Self { mut socket, .. }| {
            socket.write_all(b"\x01\0\0\0\x04NONE").and_then(|()| socket.read_exact(&mut status))
        };
        Self::connect(&self.address).map(offer).is_ok() && status == [SASL_BAD]
    }

    /// A result is a struct, with the reply as field 0 or an exception as any other.
    fn receive<R: Thrift>(&self) -> thrift::Result<Result<R, (i16, Exception)>> {
        let mut input = TBinaryInputProtocol::new(TFramedReadTransport::new(&self.socket), true);
        if input.read_message_begin()?.message_type == TMessageType::Exception {
            return Err(thrift::Error::read_application_error_from_in_protocol(&mut input)?.into());
        }
        let (mut reply, mut thrown) = (Field::new("result.success"), None);
        read_fields(&mut input, |id, sent, input| match id {
            0 => reply.read(sent, input),
            _ => Exception::read_as(sent, input).map(|exception| thrown = Some((id, exception))),
        })?;
        thrown.map_or_else(|| reply.finish().map(Ok), |thrown| Ok(Err(thrown)))
    }

    fn broken(&self, method: &'static str, error: thrift::Error) -> ClusterError {
        match error {
            thrift::Error::Application(error) => self.failure(method, error.message),
            thrift::Error::Transport(error) => self.lost()(io::Error::other(error.message)),
            thrift::Error::Protocol(error) => self.lost()(io::Error::other(format!(
                "its reply to {method} is not Nimbus's: {}",
                error.message
            ))),
            thrift::Error::User(error) => self.lost()(io::Error::other(error)),
        }
    }

    fn lost(&self) -> impl FnOnce(io::Error) -> ClusterError + use<> {
        ClusterError::io(format!("talk to {}", self.address))
    }

    fn demands(&self, detail: String) -> ClusterError {
        ClusterError::Authentication { nimbus: self.address.clone(), detail }
    }

    pub fn failure(&self, method: &'static str, cause: impl Into<String>) -> ClusterError {
        ClusterError::Nimbus { nimbus: self.address.clone(), method, cause: cause.into() }
    }
}

pub fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
