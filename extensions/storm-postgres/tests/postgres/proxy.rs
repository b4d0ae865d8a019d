//! Stands between a client and the server, and breaks one connection at a chosen moment.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::support::*;

#[derive(Clone, Copy)]
pub enum Break {
    /// The server gets the words, and the client's connection is closed before any answer.
    CutAfter(&'static str),
    /// The server gets neither the words nor anything more, as if the client's machine had stopped.
    FreezeAt(&'static str),
}

pub struct Proxy {
    pub database: Postgres,
    is_armed: Arc<AtomicBool>,
}

impl Proxy {
    pub fn new(how: Break) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = setting("POSTGRES_URL")
            .replace(&address(), &listener.local_addr().unwrap().to_string());
        let is_armed = Arc::<AtomicBool>::default();
        let shared = is_armed.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let is_armed = shared.clone();
                thread::spawn(move || relay(client, how, &is_armed));
            }
        });
        Self { database: Postgres::new(url + "?sslmode=disable").timeout(secs(2)), is_armed }
    }

    pub fn arm(&self) {
        self.is_armed.store(true, SeqCst);
    }

    pub fn has_struck(&self) -> bool {
        !self.is_armed.load(SeqCst)
    }
}

fn relay(mut client: TcpStream, how: Break, is_armed: &AtomicBool) -> io::Result<()> {
    let mut server = TcpStream::connect(address())?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to));
    let (Break::CutAfter(words) | Break::FreezeAt(words)) = how;
    let mut buffer = [0; 1 << 16];
    while let count @ 1.. = client.read(&mut buffer)? {
        let sent = &buffer[..count];
        if String::from_utf8_lossy(sent).contains(words) && is_armed.swap(false, SeqCst) {
            if let Break::CutAfter(_) = how {
                client.shutdown(Shutdown::Both)?;
                server.write_all(sent)?;
            }
            // The server's socket stays open until the server closes it.
            return io::copy(&mut server, &mut io::sink()).map(drop);
        }
        server.write_all(sent)?;
    }
    server.shutdown(Shutdown::Both)
}
