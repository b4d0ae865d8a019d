//! `submit`.

use std::net::TcpListener;
use std::thread;

use crate::support::{directory_with, run, subject, with_file};

/// The port of a server that hangs up on everyone.
fn deaf_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().for_each(drop));
    port
}

#[test]
fn nimbus_is_named_by_the_flag_or_else_by_the_settings() {
    let [in_file, in_flag] = [(); 2].map(|()| deaf_port());
    let yaml = format!("nimbus.seeds: [127.0.0.1]\nnimbus.thrift.port: {in_file}");
    // Any small file will do as the program, since none is uploaded.
    with_file(&yaml, &mut subject("submit --program storm.yaml"))
        .expect(1, &["no leading Nimbus", &format!("127.0.0.1:{in_file}")]);
    let flag = format!("127.0.0.1:{in_flag}");
    with_file(&yaml, subject("submit --program storm.yaml --nimbus").arg(&flag))
        .expect(1, &[&flag])
        .without(&format!(":{in_file}"));
    run(&mut subject("submit")).expect(2, &["give `--nimbus HOST`, or set `nimbus.seeds`"]);
}

#[test]
fn what_workers_could_not_use_is_refused_before_the_upload() {
    let submit = format!("submit --nimbus 127.0.0.1:{}", deaf_port());
    for (flags, code, cause) in [
        ("--ui 0.0.0.0:0", 2, "STORM_UI_TOKEN"),
        ("--config /dev/null", 2, "regular file"),
        ("--ship-env DB_URL", 1, "DB_URL is to go to the workers, but is not set"),
    ] {
        run(&mut subject(&format!("{submit} {flags}"))).expect(code, &[cause]);
    }
}

#[test]
#[ignore = "needs Apache Storm: run it under servers/storm"]
fn workers_on_storm_get_the_settings_of_every_source() {
    let directory = directory_with("from.file: yes\ntopology.workers: 2\ntopology.version: v7");
    let mut command = subject(
        "submit --nimbus localhost --wait --count 100 -c from.flag=yes \
         --require from.file --require from.variable --require from.flag",
    );
    command.env("STORM_CONFIG", directory.path().join("storm.yaml"));
    run(command.env("STORM_SET_FROM_VARIABLE", "yes"))
        .expect(0, &["is running on Storm", "100 emitted, 100 acked"]);
}
