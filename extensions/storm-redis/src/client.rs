//! What a URL asks for, TLS included.

use redis::{
    Client, ClientTlsConfig, ConnectionAddr, IntoConnectionInfo, ProtocolVersion, TlsCertificates,
};
use storm_core::Fault;

/// No error quotes the URL, which may have a password.
pub fn client(url: &str) -> Result<Client, Fault> {
    let unfit = |error| {
        Fault::new(format_args!(
            "its Redis URL is unfit: {error}; write `redis[s]://[user][:password@]host[:port][/db]`, \
             and percent-encode the password"
        ))
    };
    let info = url.into_connection_info().map_err(unfit)?;
    // Replies have other shapes in RESP3.
    let redis = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP2);
    let tcp = info.tcp_settings().clone().set_nodelay(true);
    let info = info.set_redis_settings(redis).set_tcp_settings(tcp);

    let certificates = certificates(url)?;
    if let ConnectionAddr::TcpTls { .. } = info.addr() {
        // rustls panics if a program has two providers and has chosen neither. A choice stands.
        #[allow(deprecated, reason = "its successor, aws-lc, adds minutes to every build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Client::build_with_tls(info, certificates).map_err(|error| {
            Fault::new(format_args!(
                "the certificates in its Redis URL are unfit: {error}; use PEM"
            ))
        })
    } else if certificates.root_cert.is_some() || certificates.client_tls.is_some() {
        Err(Fault::new("its Redis URL has certificates but no TLS; begin it with `rediss://`"))
    } else {
        Client::open(info).map_err(unfit)
    }
}

/// The parameters have the names that redis-py gives them.
fn certificates(url: &str) -> Result<TlsCertificates, Fault> {
    let url = redis::parse_redis_url(url);
    let read = |parameter: &str| {
        let mut given = url.iter().flat_map(|url| url.query_pairs());
        let Some((_, path)) = given.find(|(name, _)| name == parameter) else { return Ok(None) };
        std::fs::read(&*path).map(Some).map_err(|error| {
            Fault::new(format_args!("cannot read `{path}`, its Redis URL's `{parameter}`: {error}"))
        })
    };
    let client_tls = match (read("ssl_certfile")?, read("ssl_keyfile")?) {
        (Some(client_cert), key) => {
            Some(ClientTlsConfig { client_key: key.unwrap_or(client_cert.clone()), client_cert })
        }
        (None, Some(_)) => {
            return Err(Fault::new("its Redis URL has an `ssl_keyfile`; add its `ssl_certfile`"));
        }
        (None, None) => None,
    };
    Ok(TlsCertificates { client_tls, root_cert: read("ssl_ca_certs")? })
}
