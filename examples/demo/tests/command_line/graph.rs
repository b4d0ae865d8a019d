//! `graph`, and the command line around it.

use proptest::prelude::*;

use crate::support::{few_seeded_cases, run, subject};

#[test]
fn it_draws_mermaid_and_dot_and_runs_nothing() {
    let mermaid = r#"flowchart LR
    n0(["numbers"])
    n1["sink<br>2 executors, 2 tasks"]
    n0 -->|"shuffle"| n1
"#;
    assert_eq!(run(&mut subject("graph")).expect(0, &[]).stdout, mermaid);
    let dot = r#"digraph "subject" {
    rankdir=LR;
    n0 [label="numbers", shape=ellipse];
    n1 [label="sink\n2 executors, 2 tasks", shape=box];
    n0 -> n1 [label="shuffle"];
}
"#;
    assert_eq!(run(&mut subject("graph --format dot")).expect(0, &[]).stdout, dot);
}

/// The name of the subject's bolt, as it stands in the graph.
fn label(format: &str, name: &str, before: &str, after: &str) -> String {
    let graph = run(subject("graph --format").args([format, &format!("--bolt={name}")])).stdout;
    let line = graph.lines().find_map(|line| line.strip_prefix(before)?.strip_suffix(after));
    line.unwrap_or_else(|| panic!("{graph}")).to_owned()
}

proptest! {
    #![proptest_config(few_seeded_cases())]

    #[test]
    fn a_name_stays_text(name in r#"[a-bé _"\\<>&#;|`*%\[\]{}\n\x1b]{1,12}"#) {
        let shown = name.replace('\n', "\\n").replace('\x1b', "\\u{1b}");

        let mermaid = label("mermaid", &name, "    n1[\"", "<br>2 executors, 2 tasks\"]");
        prop_assert!(!mermaid.contains(['"', '<', '&', '`', '*', '%', '|', '\\']), "{}", mermaid);
        let mut pieces = mermaid.split('#');
        let first = pieces.next().unwrap().to_owned();
        let decoded = pieces.map(|piece| piece.split_once(';').unwrap()).fold(first, |text, (code, rest)| {
            format!("{text}{}{rest}", char::from_u32(code.parse().unwrap()).unwrap())
        });
        prop_assert_eq!(decoded, &*shown);

        // DOT's two escapes are also JSON's.
        let dot = label("dot", &name, "    n1 [label=\"", "\\n2 executors, 2 tasks\", shape=box];");
        let decoded: String = serde_json::from_str(&format!("\"{dot}\"")).unwrap();
        prop_assert_eq!(decoded, shown.replace('&', "&amp;"));
    }
}

#[test]
fn an_invalid_topology_is_not_drawn() {
    run(&mut subject("graph --bolt numbers")).expect(1, &["two components are called `numbers`"]);
}

#[test]
fn help_shows_the_programs_own_arguments_beside_ours() {
    let commands = ["The subject's own description", "run ", "submit ", "worker ", "graph "];
    run(&mut subject("--help")).expect(0, &commands);
    run(&mut subject("")).expect(2, &commands);
    run(&mut subject("run --help")).expect(0, &["in this process", "--hoard", "--ui", "--config"]);
    run(&mut subject("--version")).expect(0, &["1.2.3"]);
}

#[test]
fn a_flag_that_the_program_declares_again_is_refused() {
    run(subject("graph").env("SUBJECT_CLASHES", "1")).expect(1, &["the program declares `-c`"]);
}
