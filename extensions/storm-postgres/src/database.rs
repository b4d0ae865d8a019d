//! From a URL to a connection. No error here quotes the URL, which may hold a password.

use std::fmt;
use std::time::Duration;

use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use postgres_native_tls::MakeTlsConnector;
use storm_core::Fault;
use tokio_postgres::config::{Config, Host};

use crate::error::Error;

const FORM: &str = "write postgres://user:password@host:port/database?setting=value, and \
                    percent-encode any `@`, `/`, `?` or `%` within a part";
/// The server takes milliseconds in 32 bits.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3_600);

/// How to reach a PostgreSQL database. One value serves any number of sinks and lookups.
///
/// Its `Debug` form leaves out the URL.
#[derive(Clone)]
pub struct Postgres {
    url: String,
    timeout: Duration,
}

/// A checked [`Postgres`].
pub struct Server {
    pub config: Config,
    pub tls: MakeTlsConnector,
    pub timeout: Duration,
    /// Its hosts and ports, for errors.
    pub address: String,
}

/// The settings that libpq has and tokio-postgres leaves to its caller.
#[derive(Default)]
struct Verification {
    checks_chain: bool,
    checks_name: bool,
    roots: Option<String>,
}

impl Postgres {
    /// The database at `postgres://user:password@host:port/database`. `sslmode` and `sslrootcert`
    /// mean what they do to `psql`. The URL is checked when a task starts.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), timeout: Duration::from_secs(10) }
    }

    /// The longest that connecting, or one batch, may take (10 s). The batch is then rolled back, and
    /// tried again in halves. The server ends a transaction whose client is silent for this long.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.clamp(Duration::from_millis(1), LONGEST_TIMEOUT);
        self
    }

    pub(crate) fn server(&self) -> Result<Server, Fault> {
        let malformed = || Fault::new(format_args!("PostgreSQL's URL is not understood; {FORM}"));
        // With a stray `@`, the rest of the password would be taken for a host, and then shown.
        if self.url.contains("://") && self.url.matches('@').count() > 1 {
            return Err(malformed());
        }
        let (url, verification) = Verification::take_from(&self.url);
        let mut config: Config = url.parse().map_err(|_| malformed())?;
        if config.get_application_name().is_none() {
            config.application_name("storm");
        }
        self.limit_waits(&mut config);
        let (tls, address) = (verification.connector()?, address(&config));
        Ok(Server { config, tls, timeout: self.timeout, address })
    }

    /// Unless the URL says otherwise, a host that is gone leaves time for the next, and is noticed
    /// in seconds. The system would take two hours.
    fn limit_waits(&self, config: &mut Config) {
        if config.get_connect_timeout().is_none() {
            let hosts = config.get_hosts().len().max(config.get_hostaddrs().len());
            config.connect_timeout(self.timeout.div_f64(hosts.max(1) as f64));
        }
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(keepalive(self.timeout));
        }
        if config.get_keepalives_interval().is_none() {
            config.keepalives_interval(Duration::from_secs(1));
        }
    }
}

/// How long a connection is silent before it is probed. Linux takes 1 to 32,767 seconds.
fn keepalive(timeout: Duration) -> Duration {
    timeout.clamp(Duration::from_secs(1), Duration::from_secs(3_600))
}

impl Server {
    pub async fn in_time<R>(
        &self,
        work: impl Future<Output = Result<R, Error>>,
    ) -> Result<R, Error> {
        tokio::time::timeout(self.timeout, work).await.unwrap_or(Err(Error::TimedOut(self.timeout)))
    }

    /// Begins a transaction that the server ends by itself, if this side stops waiting or dies.
    /// Only the keepalives apply while a `COPY` waits for its data.
    pub fn begin(&self, mode: &str) -> String {
        let (limit, idle) = (self.timeout.as_millis(), keepalive(self.timeout).as_secs());
        format!(
            "BEGIN {mode}; SET LOCAL statement_timeout = {limit}; \
             SET LOCAL idle_in_transaction_session_timeout = {limit}; \
             SET LOCAL tcp_keepalives_idle = {idle}; SET LOCAL tcp_keepalives_interval = 1"
        )
    }
}

impl Verification {
    /// Returns the rest of the URL too.
    fn take_from(url: &str) -> (String, Self) {
        let mut verification = Self::default();
        let host_at = url.find('@').unwrap_or(0);
        let Some(query_at) = url[host_at..].find('?').filter(|_| url.contains("://")) else {
            return (url.to_owned(), verification);
        };
        let (base, query) = url.split_at(host_at + query_at + 1);
        let kept = query.split('&').filter_map(|setting| match setting.split_once('=') {
            Some(("sslmode", mode @ ("verify-ca" | "verify-full"))) => {
                (verification.checks_chain, verification.checks_name) =
                    (true, mode == "verify-full");
                Some("sslmode=require")
            }
            Some(("sslrootcert", "system")) => {
                (verification.checks_chain, verification.checks_name) = (true, true);
                Some("sslmode=require")
            }
            Some(("sslrootcert", path)) => {
                verification.checks_chain = true;
                verification.roots = Some(percent_decode_str(path).decode_utf8_lossy().into());
                None
            }
            _ => Some(setting),
        });
        let query = kept.collect::<Vec<_>>().join("&");
        (format!("{base}{query}"), verification)
    }

    fn connector(&self) -> Result<MakeTlsConnector, Fault> {
        let mut tls = TlsConnector::builder();
        tls.danger_accept_invalid_certs(!self.checks_chain);
        tls.danger_accept_invalid_hostnames(!self.checks_name);
        if let Some(path) = &self.roots {
            let read = || Ok::<_, Fault>(Certificate::stack_from_pem(&std::fs::read(path)?)?);
            let roots = read().map_err(|cause| {
                Fault::new(format_args!(
                    "cannot read {path}: {cause}; `sslrootcert` names a PEM file"
                ))
            })?;
            tls.disable_built_in_roots(true);
            roots.into_iter().for_each(|root| _ = tls.add_root_certificate(root));
        }
        Ok(MakeTlsConnector::new(tls.build()?))
    }
}

fn address(config: &Config) -> String {
    let ports = config.get_ports();
    let hosts = config.get_hosts().iter().enumerate().map(|(at, host)| {
        let port = ports.get(at).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            #[cfg(unix)]
            Host::Unix(path) => format!("{}:{port}", path.display()),
        }
    });
    hosts.collect::<Vec<_>>().join(",")
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
