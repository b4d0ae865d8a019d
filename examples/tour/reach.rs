//! The *reach* of a URL is how many people follow someone who has posted it. A request reads who has,
//! fans out to read the followers of each, and counts those once.
//!
//! With the argument `serve` it then waits for more, as from `curl localhost:3774/drpc/reach/a.example`
//! or from Storm's `DRPCClient`.

use std::collections::HashSet;
use std::time::Duration;

use storm_core::prelude::*;
use storm_drpc::{Drpc, Function};
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology};

const POSTS: [(&str, &str); 4] =
    [("a.example", "news"), ("a.example", "sport"), ("b.example", "sport"), ("c.example", "quiet")];
const FOLLOWS: [(&str, &str); 5] =
    [("news", "u1"), ("news", "u2"), ("news", "u3"), ("sport", "u3"), ("sport", "u4")];

/// Keeps a set of names for each name, and answers a request for one with its set.
#[derive(Clone)]
struct Links;

#[bolt]
impl Links {
    #[input]
    fn link(&mut self, (_from, to): (String, String), links: &mut MapState<String, String, ()>) {
        links.insert(to, ());
    }

    #[input]
    fn ask(&mut self, _from: String, links: &MapState<String, String, ()>, out: &mut Out<String>) {
        links.iter().for_each(|(to, ())| out.emit(to.clone()));
    }
}

type Reach = Function<String, String, usize>;

fn build() -> (Reach, Topology) {
    let note = |people: &mut HashSet<String>, follower| _ = people.insert(follower);
    let reach = Function::new("reach", note, |people| people.len());
    let owned = |(from, to): (&str, &str)| (from.to_owned(), to.to_owned());
    let topology = topology! {
        // Requests wait until these have been processed.
        spout posts(read_first = true) = Reliable::iter(POSTS.map(owned));
        spout follows(read_first = true) = Reliable::iter(FOLLOWS.map(owned));
        spout urls = reach.requests();
        bolt posters(executors = 2) = Links;
        bolt followers(executors = 4) = Links;
        bolt replies = reach.replies();

        posts     => posters   by fields(0);
        follows   => followers by fields(0);
        urls      => posters   by fields(self);
        posters   => followers by fields(self);
        followers => replies   by local_or_shuffle;
    };
    (reach, topology)
}

fn main() -> anyhow::Result<()> {
    let (reach, topology) = build();
    let running = LocalCluster::new().submit("reach", Config::default(), topology)?;
    for url in ["a.example", "b.example", "c.example"] {
        println!("{url} reaches {}", reach.call(url.to_owned())?);
    }
    if std::env::args().nth(1).is_some_and(|argument| argument == "serve") {
        let _server =
            Drpc::new().text(&reach).http("127.0.0.1:3774").thrift("127.0.0.1:3772").serve()?;
        println!("Serving HTTP on port 3774, and Thrift on 3772.");
        running.wait()?;
    }
    running.kill(Duration::from_secs(10))?;
    Ok(())
}

#[test]
fn a_follower_of_two_posters_counts_once() {
    let (reach, topology) = build();
    let _running = LocalCluster::new().submit("reach", Config::default(), topology).unwrap();
    let reach = reach.deadline(Duration::from_secs(120));
    let urls = ["a.example", "b.example", "c.example", "d.example"];
    assert_eq!(urls.map(|url| reach.call(url.to_owned()).unwrap()), [4, 2, 0, 0]);
}
