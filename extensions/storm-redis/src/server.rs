//! A connection that is made again after it has failed.

use std::fmt;
use std::time::Duration;

use redis::{Client, Cmd, Connection, ConnectionAddr, RedisResult, Value};
use storm_core::Fault;

use crate::client::client;

/// A server that is silent for longer counts as gone.
const TIMEOUT: Duration = Duration::from_secs(10);

/// It shows as its address, which has no password.
pub struct Server {
    client: Client,
    connection: Option<Connection>,
}

impl Server {
    /// Connects at once, so that a wrong address or password is an error at the start.
    pub fn open(url: &str) -> Result<Self, Fault> {
        let mut server = Self { client: client(url)?, connection: None };
        let Err(error) = server.call(&redis::cmd("PING")) else { return Ok(server) };
        let for_tls = match server.client.get_connection_info().addr() {
            ConnectionAddr::TcpTls { .. } => {
                ". For a private authority add `?ssl_ca_certs=FILE`, and for a certificate of the \
                 client's own `ssl_certfile` and `ssl_keyfile`"
            }
            ConnectionAddr::Tcp(..) => ". If it expects TLS, write `rediss://`",
            _ => "",
        };
        Err(Fault::new(format_args!(
            "cannot reach {server}: {error}; check that it is running, and the URL and \
             password{for_tls}"
        )))
    }

    pub fn call(&mut self, command: &Cmd) -> RedisResult<Value> {
        command.query(self.connection()?)
    }

    /// Sends packed commands, and adds so many replies to `replies`. A refusal is a reply too.
    pub fn pipeline(
        &mut self,
        commands: &[u8],
        count: usize,
        replies: &mut Vec<Value>,
    ) -> RedisResult<()> {
        let connection = self.connection()?;
        connection.send_packed_command(commands)?;
        (0..count).try_for_each(|_| connection.recv_response().map(|reply| replies.push(reply)))
    }

    /// Must follow a failure, since replies may be left unread, or the address may now lead to
    /// another server.
    pub fn hang_up(&mut self) {
        self.connection = None;
    }

    fn connection(&mut self) -> RedisResult<&mut Connection> {
        if self.connection.is_none() {
            let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
            connection.set_read_timeout(Some(TIMEOUT))?;
            connection.set_write_timeout(Some(TIMEOUT))?;
            self.connection = Some(connection);
        }
        Ok(self.connection.as_mut().expect("just made"))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}", self.client.get_connection_info().addr())
    }
}
