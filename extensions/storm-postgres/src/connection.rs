//! One connection. It keeps nothing on the server between transactions, so it passes through a
//! connection pooler.

use std::future::poll_fn;
use std::ops::Deref;

use tokio::task::AbortHandle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row, SimpleQueryMessage};

use crate::database::Server;
use crate::error::Error;

/// Dropping it closes the socket. That rolls back, even if the server has stopped answering.
pub struct Connection {
    client: Client,
    driver: AbortHandle,
}

impl Connection {
    pub async fn open(server: &Server) -> Result<Self, Error> {
        let connect = async { Ok(server.config.connect(server.tls.clone()).await?) };
        let (client, mut driver) = server.in_time(connect).await.map_err(|error| match error {
            Error::TimedOut(time) => Error::Outage(format!(
                "no answer in {time:?}; check the URL, and that the server is up"
            )),
            error => error,
        })?;
        // Awaiting the driver would log the server's notices, which may quote a redacted value.
        let drive =
            async move { while let Some(Ok(_)) = poll_fn(|cx| driver.poll_message(cx)).await {} };
        Ok(Self { client, driver: tokio::spawn(drive).abort_handle() })
    }

    /// Runs one of our own queries, whose parameters are all text.
    pub async fn ask(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Row>, Error> {
        let typed = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT));
        Ok(self.client.query_typed(sql, &typed.collect::<Vec<_>>()).await?)
    }

    /// The same, for a query that has exactly one row.
    pub async fn ask_one(&self, sql: &str, parameters: &[&str]) -> Result<Row, Error> {
        Ok(self.ask(sql, parameters).await?.pop().expect("the query has one row"))
    }

    /// Returns whether the connection can be used again. After a `COPY` that failed before it read
    /// any data, the driver takes each answer for that of the next request.
    pub async fn roll_back(&self) -> bool {
        let answer = self.client.simple_query("ROLLBACK; SELECT 1").await.unwrap_or_default();
        answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_)))
    }
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
