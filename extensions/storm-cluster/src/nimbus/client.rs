//! One connection to a Nimbus: framed transport, binary protocol.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TInputProtocol, TMessageIdentifier, TMessageType,
    TOutputProtocol, TType,
};
use thrift::transport::{TFramedReadTransport, TFramedWriteTransport};

use super::value::Value;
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

pub struct Nimbus {
    address: String,
    socket: TcpStream,
}

/// What a method's declared exceptions mean, in the order of their ids.
#[derive(Clone, Copy, PartialEq)]
pub enum Throws {
    Unauthorised,
    /// The topology or the blob is not there.
    Missing,
    NameInUse,
    Other,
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
        let leader = seed.call("getLeader", [], &[Throws::Unauthorised]);
        // With no leader it throws an exception that it does not declare.
        *has_answered |= !matches!(leader, Err(ClusterError::Io { .. }));
        let leader = leader?;
        if !leader.is_present() {
            return Err(seed.failure("getLeader", "it knows of no leader"));
        }
        let leader = Self::connect(&host_and_port(&leader[1].text(), leader[2].number() as u16))?;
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

    /// For a method that concerns a topology or a blob, the first argument is its name.
    pub fn call<const N: usize>(
        &mut self,
        method: &'static str,
        arguments: [Value; N],
        throws: &[Throws],
    ) -> Result<Value, ClusterError> {
        let subject = arguments.first().map(Value::text).unwrap_or_default();
        self.send(method, &Value::Struct((1..).zip(arguments).collect()))
            .map_err(|error| self.broken(method, error))?;
        self.refuse_handshakes()?;
        let reply = self.receive().map_err(|error| self.broken(method, error))?;
        let thrown = (1..).zip(throws).find(|&(id, _)| reply[id].is_present());
        match thrown.map(|(id, meaning)| (meaning, reply[id][1].text())) {
            None => Ok(reply[0].clone()),
            Some((Throws::Unauthorised, detail)) => Err(self.demands(detail)),
            Some((Throws::Missing, _)) => Err(ClusterError::NotFound(subject)),
            Some((Throws::NameInUse, _)) => {
                Err(storm_local::SubmitError::NameInUse(subject).into())
            }
            Some((Throws::Other, cause)) => Err(self.failure(method, cause)),
        }
    }

    fn send(&self, method: &str, arguments: &Value) -> thrift::Result<()> {
        let mut output = TBinaryOutputProtocol::new(TFramedWriteTransport::new(&self.socket), true);
        output.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, 1))?;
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

    fn receive(&self) -> thrift::Result<Value> {
        let mut input = TBinaryInputProtocol::new(TFramedReadTransport::new(&self.socket), true);
        if input.read_message_begin()?.message_type == TMessageType::Exception {
            return Err(thrift::Error::read_application_error_from_in_protocol(&mut input)?.into());
        }
        Value::read(&mut input, TType::Struct, 0)
    }

    fn broken(&self, method: &'static str, error: thrift::Error) -> ClusterError {
        match error {
            thrift::Error::Application(error) => self.failure(method, error.message),
            thrift::Error::Transport(error) => self.lost()(io::Error::other(error.message)),
            other => self.lost()(io::Error::other(format!("its reply is not Nimbus's: {other}"))),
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
