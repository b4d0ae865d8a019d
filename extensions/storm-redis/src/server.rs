//! A connection that is made again after it has failed.

use std::fmt;
use std::time::Duration;

use redis::{
    Client, Cmd, Connection, IntoConnectionInfo, ProtocolVersion, RedisError, RedisResult, Value,
};
use storm_core::Fault;
use storm_local::RetryPolicy;

/// A server that takes longer counts as gone. It is well within the default message timeout.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A sink sleeps through its pause, so a kill may wait this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The errors that tell of the server's state, not of the command.
const OUTAGES: [&str; 8] =
    ["BUSY", "LOADING", "MASTERDOWN", "MISCONF", "NOAUTH", "NOREPLICAS", "OOM", "READONLY"];

/// It shows as its address, which has no password.
pub struct Server {
    client: Client,
    connection: Option<Connection>,
    failures: u32,
}

impl Server {
    /// Connects at once, so that a wrong address or password is an error at the start.
    pub fn open(url: &str) -> Result<Self, Fault> {
        let client = client(url).map_err(|error| {
            Fault::new(format_args!(
                "its Redis URL is unfit: {error}; write `redis://[user][:password@]host[:port][/db]`, \
                 and percent-encode the password"
            ))
        })?;
        let mut server = Self { client, connection: None, failures: 0 };
        match server.call(&redis::cmd("PING")) {
            Ok(_) => Ok(server),
            Err(error) => Err(Fault::new(format_args!(
                "cannot reach {server}: {error}; check that it is running, and the URL and password"
            ))),
        }
    }

    pub fn call(&mut self, command: &Cmd) -> RedisResult<Value> {
        command.query(self.connection()?)
    }

    /// Sends packed commands, and passes on so many replies. A reply that shows an outage is
    /// also the result.
    pub fn pipeline(
        &mut self,
        commands: &[u8],
        count: usize,
        mut on_reply: impl FnMut(RedisResult<Value>),
    ) -> RedisResult<()> {
        let (connection, mut outage) = (self.connection()?, None);
        connection.send_packed_command(commands)?;
        for _ in 0..count {
            let reply = connection.recv_response()?.extract_error();
            outage = outage.or_else(|| reply.as_ref().err().filter(|it| is_outage(it)).cloned());
            on_reply(reply);
        }
        outage.map_or(Ok(()), Err)
    }

    /// Notes how some work went, and returns how long to wait before more. After a failure it hangs
    /// up, since replies may be left unread, or the address may now lead to another server.
    pub fn pause_after<T>(&mut self, outcome: &RedisResult<T>) -> Duration {
        if outcome.is_ok() {
            self.failures = 0;
            return Duration::ZERO;
        }
        (self.connection, self.failures) = (None, self.failures.saturating_add(1));
        RetryPolicy::default().pause_after(self.failures).min(LONGEST_PAUSE)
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

pub fn is_outage(error: &RedisError) -> bool {
    error.code().is_none_or(|code| OUTAGES.contains(&code))
}

fn client(url: &str) -> RedisResult<Client> {
    let info = url.into_connection_info()?;
    // Replies have other shapes in RESP3.
    let redis = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP2);
    let tcp = info.tcp_settings().clone().set_nodelay(true);
    Client::open(info.set_redis_settings(redis).set_tcp_settings(tcp))
}
