//! A reverse proxy that serves one site under a path's prefix, and nothing elsewhere.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;

/// Returns the site's new URL.
pub fn serve(prefix: &'static str, site: SocketAddr) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}{prefix}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(&client, prefix, site));
        }
    });
    url
}

fn relay(mut client: &TcpStream, prefix: &str, site: SocketAddr) -> io::Result<()> {
    let (mut request, mut line) = (BufReader::new(client.try_clone()?), String::new());
    request.read_line(&mut line)?;
    let refuse = |mut client: &TcpStream, status| {
        write!(client, "HTTP/1.0 {status}\r\ncontent-type: text/html\r\n\r\n<h1>{status}</h1>")
    };
    let Some((method, rest)) = line.split_once(&format!(" {prefix}/")) else {
        return refuse(client, "404 Not Found");
    };
    let Ok(mut upstream) = TcpStream::connect(site) else {
        return refuse(client, "502 Bad Gateway");
    };
    write!(upstream, "{method} /{rest}connection: close\r\n")?;
    let mut onward = upstream.try_clone()?;
    thread::spawn(move || io::copy(&mut request, &mut onward));
    io::copy(&mut upstream, &mut client)?;
    client.shutdown(std::net::Shutdown::Both)
}
