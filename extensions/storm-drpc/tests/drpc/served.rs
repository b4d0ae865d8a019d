//! Calls over HTTP and Thrift.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

use storm_drpc::{Drpc, Server};

use crate::support::*;

const ANY_PORT: &str = "127.0.0.1:0";

struct Site {
    server: Server,
    _topologies: [Running; 3],
    _keep: Keep,
}

impl Site {
    /// `triangle` and `held` take numbers, `echo` text, and `listed` a number in JSON. `absent` does not run.
    fn start(drpc: Drpc) -> Self {
        let (triangle, held, keep) = (sum("triangle"), sum("held").deadline(ms(20)), Keep::new());
        let echo =
            Function::new("echo", |all: &mut String, reply: String| *all += &reply, |all| all);
        let listed = Function::new("listed", Vec::push, |all: Vec<u64>| test_support::sorted(all));
        let (echo, listed) = (echo.deadline(FOREVER), listed.deadline(FOREVER));
        let two = topology! {
            spout texts = echo.requests();
            bolt echoes = echo.replies();
            spout ends = listed.requests();
            bolt up_to = UpTo;
            bolt numbers = listed.replies();
            texts => echoes by shuffle;
            ends => up_to by shuffle;
            up_to => numbers by shuffle;
        };
        let topologies = [
            submit(Config::default(), triangles(&triangle)),
            kept(&held, &keep),
            submit(Config::default(), two),
        ];
        let drpc = drpc.text(&triangle).text(&held).text(&echo).json(&listed).text(&sum("absent"));
        Self {
            server: drpc.http(ANY_PORT).thrift(ANY_PORT).serve().unwrap(),
            _topologies: topologies,
            _keep: keep,
        }
    }

    fn ask(&self, line: &str, headers: &str, body: &[u8]) -> (u16, String) {
        let host = if headers.contains("Host:") { "" } else { "Host: localhost\r\n" };
        let head =
            format!("{line} HTTP/1.0\r\n{host}{headers}Content-Length: {}\r\n\r\n", body.len());
        let reply = exchange(self.server.http_address(), &[head.as_bytes(), body].concat());
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.to_owned())
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.ask(&format!("GET {path}"), "", b"")
    }
}

/// Returns all that comes back before the server hangs up.
fn exchange(address: Option<SocketAddr>, bytes: &[u8]) -> String {
    let (mut socket, mut reply) = (TcpStream::connect(address.unwrap()).unwrap(), Vec::new());
    // It may hang up before it has read them all.
    drop((socket.write_all(bytes), socket.read_to_end(&mut reply)));
    String::from_utf8_lossy(&reply).into_owned()
}

/// A call in a frame, and then an empty frame, on which the server hangs up.
fn thrift_call(method: &str, texts: [&str; 2]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes()[..], bytes].concat();
    let fields =
        texts.iter().zip(1..).map(|(text, id)| [vec![11, 0, id], sized(text.as_bytes())].concat());
    let head = [vec![0x80, 1, 0, 1], sized(method.as_bytes()), vec![0, 0, 0, 7]].concat();
    [sized(&[head, fields.flatten().collect(), vec![0]].concat()), sized(&[])].concat()
}

#[test]
fn storms_paths_answer_and_each_error_has_storms_status() {
    let site = Site::start(Drpc::new());
    assert_eq!(site.get("/drpc/triangle/4"), (200, "10".into()));
    assert_eq!(site.ask("POST /drpc/triangle", "", b"100"), (200, "5050".into()));
    assert_eq!(site.get("/drpc/echo"), (200, String::new()));
    assert_eq!(site.get("/drpc/echo/a.org/b%20%C3%A5"), (200, "a.org/b å".into()));
    assert_eq!(site.ask("POST /drpc/listed", "", b" 3\r\n"), (200, "[1,2,3]".into()));
    for (path, status, words) in [
        ("/drpc/triangle/13", 400, "that is unlucky"),
        ("/drpc/triangle/four", 400, "cannot read its arguments"),
        ("/drpc/listed/%7B", 400, "cannot read its arguments"),
        ("/drpc/echo/%FF", 400, "UTF-8"),
        ("/drpc/square/4", 404, "`listed`, `triangle`"),
        ("/triangle", 404, "POST /drpc/NAME"),
        ("/drpc/absent/1", 503, "no running topology"),
        ("/drpc/held/1", 504, "within 20ms"),
    ] {
        let (got, body) = site.get(path);
        assert_eq!(got, status, "{path}");
        assert_mentions(body, &["\"errorMessage\"", words]);
    }
    assert_eq!(site.ask("POST /drpc/echo", "", &[b'a'; 1_000_000]).1.len(), 1_000_000);
    assert_eq!(site.ask("POST /drpc/echo", "", &vec![b'a'; (1 << 20) + 1]).0, 413);
}

#[test]
fn it_is_as_closed_as_the_ui() {
    let site = Site::start(Drpc::new());
    for foreign in [
        "Origin: http://example.org\r\n",
        "Sec-Fetch-Site: cross-site\r\n",
        "Host: example.org\r\n",
    ] {
        assert_eq!(site.ask("GET /drpc/triangle/4", foreign, b"").0, 403, "{foreign}");
    }
    let site = Site::start(Drpc::new().token("sesame"));
    assert_eq!(site.get("/drpc/triangle/4").0, 401);
    assert_eq!(site.ask("GET /drpc/triangle/4", "Authorization: Bearer sesame\r\n", b"").0, 200);

    let refusal = |drpc: Drpc| drpc.text(&sum("any")).serve().unwrap_err();
    assert_mentions(refusal(Drpc::new().http("0.0.0.0:0").token("short")), &["at least 16"]);
    assert_mentions(
        refusal(Drpc::new().thrift("0.0.0.0:0").token("a".repeat(16))),
        &["thrift_unguarded"],
    );
    assert_mentions(refusal(Drpc::new()), &["`http` or `thrift`"]);
    assert_mentions(
        refusal(Drpc::new().http(ANY_PORT).json(&sum("any"))),
        &["two functions called `any`"],
    );
}

#[test]
fn what_is_not_a_call_costs_only_its_connection() {
    let site = Site::start(Drpc::new());
    let send = |bytes: &[u8]| exchange(site.server.thrift_address(), bytes);
    assert_eq!(send(b"POST /drpc/triangle HTTP/1.0\r\n\r\n"), "");
    assert_eq!(send(&[0, 0, 0, 8, 0x80, 1, 0, 1, 0x7f, 0xff, 0xff, 0xff]), "");
    assert_mentions(send(&thrift_call("fetchRequest", ["echo", ""])), &["only `execute`"]);
    assert_mentions(send(&thrift_call("execute", ["triangle", "100"])), &["5050"]);
}

#[test]
#[ignore = "needs root, to be another user: run .ci/cluster"]
fn another_user_of_the_machine_is_refused() {
    let (site, call) = (Site::start(Drpc::new()), thrift_call("execute", ["triangle", "100"]));
    let as_nobody = |address: Option<SocketAddr>, bytes: &[u8]| {
        let text: String = bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        let script = r#"exec 3<> "/dev/tcp/127.0.0.1/$0"; printf "$1" >&3; cat <&3"#;
        let mut bash = Command::new("bash");
        bash.args(["-c", script, &address.unwrap().port().to_string(), &text]);
        String::from_utf8_lossy(&bash.uid(65_534).output().unwrap().stdout).into_owned()
    };
    let get = b"GET /drpc/triangle/100 HTTP/1.0\r\nHost: localhost\r\n\r\n";
    assert_mentions(as_nobody(site.server.http_address(), get), &["403", "only to the user"]);
    assert_mentions(as_nobody(site.server.thrift_address(), &call), &["only to the user"]);
    let open = Drpc::new().text(&sum("triangle")).thrift_unguarded(ANY_PORT).serve().unwrap();
    assert_mentions(as_nobody(open.thrift_address(), &call), &["no running topology"]);
}

#[test]
#[ignore = "needs Apache Storm: run .ci/cluster"]
fn storms_own_client_gets_answers_and_exceptions() {
    let site = Site::start(Drpc::new());
    let call = |arguments: &[&str]| {
        let mut storm = Command::new("storm");
        let port = site.server.thrift_address().unwrap().port();
        storm.env("STORM_OPTIONS", format!("drpc.servers=%5B%22127.0.0.1%22%5D,drpc.port={port}"));
        let output =
            storm.env("LC_ALL", "C.UTF-8").arg("drpc-client").args(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let answers = call(&["triangle", "100", "echo", "blåbær", "listed", "2"]);
    assert_mentions(answers, &[r#"=> "5050""#, r#"=> "blåbær""#, r#"=> "[1,2]""#]);
    assert_mentions(
        call(&["triangle", "13"]),
        &["DRPCExecutionException", "unlucky", "FAILED_REQUEST"],
    );
    assert_mentions(call(&["held", "1"]), &["SERVER_TIMEOUT"]);
    assert_mentions(call(&["absent", "1"]), &["SERVER_SHUTDOWN"]);
}
