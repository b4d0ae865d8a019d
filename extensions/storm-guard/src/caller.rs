//! Which user of this machine is at the other end of a connection. Linux lists every socket with its
//! owner, so the owner's browser and tools need no secret to be told from other users'.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use tokio::net::{TcpListener, TcpStream};

const ROOT: u32 = 0;
/// The list is not read in one step, so a socket can be missed while others come and go.
const READS: usize = 3;

/// The other end of a connection.
#[derive(Clone)]
pub struct Caller {
    /// Theirs, and ours.
    ends: Option<[SocketAddr; 2]>,
    is_stranger: Arc<OnceLock<bool>>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Caller {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        Self::of(stream.io())
    }
}

impl Caller {
    /// That of a connection that has been accepted.
    pub fn of(stream: &TcpStream) -> Self {
        let ends = stream.peer_addr().and_then(|theirs| Ok([theirs, stream.local_addr()?]));
        Self { ends: ends.ok(), is_stranger: Arc::default() }
    }

    /// Whether it may be anyone but root, or the user that this process runs as. On a system that
    /// lists no owners, nobody is.
    pub fn is_stranger(&self) -> bool {
        *self.is_stranger.get_or_init(|| {
            let Some(own) = own_user() else { return false };
            let user = self.ends.and_then(|ends| (0..READS).find_map(|_| owner(ends)));
            !user.is_some_and(|user| [own, ROOT].contains(&user))
        })
    }
}

fn own_user() -> Option<u32> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
    // The real one comes first, and then the effective one.
    ids.split_whitespace().nth(1)?.parse().ok()
}

/// The user whose socket has these ends, its own first.
fn owner(ends: [SocketAddr; 2]) -> Option<u32> {
    let ends = ends.map(|end| Some((end.ip().to_canonical(), end.port())));
    let of_row = |row: &str| {
        let columns: Vec<_> = row.split_whitespace().collect();
        let &[_, local, remote, _, _, _, _, user, _, inode, ..] = &columns[..] else { return None };
        // A socket that has been closed has no inode, and is listed as root's.
        ([local, remote].map(end) == ends && inode != "0").then(|| user.parse().ok())?
    };
    let lists = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string);
    lists.filter_map(|list| list.lines().find_map(of_row)).next()
}

/// Such as `0100007F:1F90`. The address is in words of four bytes, each in the machine's order.
fn end(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let word = |at| u32::from_str_radix(address.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..address.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = match <[u8; 4]>::try_from(&*bytes) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&*bytes).ok()?),
    };
    Some((ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
