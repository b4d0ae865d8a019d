//! The part of the story in which another build takes over.

use crate::program::{FIRST_BUILD, NEXT_BUILD};
use crate::stage::Stage;

/// It ends by throwing the state and the output away, since some of that is there twice.
pub fn upgrade_and_go_back(stage: &mut Stage) {
    stage.begin("a check of the next build, while the first runs");
    let mut first = stage.launch(FIRST_BUILD, "run --parallelism 2 --ui 127.0.0.1:0");
    stage.write();
    stage.catch_up(&mut first);
    let check = stage.launch(NEXT_BUILD, "check --parallelism 3");
    check
        .must_end_with(0, &["`totals.total` is converted", "`Total` gains `largest`", "can start"]);
    stage.write();
    stage.catch_up(&mut first);

    stage.begin("a stop with windows open, none of which may close");
    stage.pay(0, &stage.model.now());
    stage.catch_up(&mut first);
    first.savepoint("before");
    assert!(stage.model.open_over_a_rule() > 0);
    first.stop();
    stage.check();
    let before = stage.model.clone();

    stage.begin("the next build, with a new field in its state and another parallelism");
    stage.model.largest.clear();
    stage.write();
    let mut next = stage.launch(NEXT_BUILD, "run --parallelism 3");
    stage.catch_up(&mut next);
    stage.write();
    next.stop();
    let mut next = stage.launch(NEXT_BUILD, "run --parallelism 1");
    stage.catch_up(&mut next);
    next.stop();
    assert!(stage.model.alerts.len() > before.alerts.len());
    assert_eq!(stage.saved_largest(), stage.model.largest);

    stage.begin("the first build again, from the savepoint, which repeats output only if asked");
    let refused = stage.launch(FIRST_BUILD, "run --from-savepoint before");
    refused
        .must_end_with(1, &["behind what `alerts` and `table` and `rejects`", "--repeat-output"]);
    let once = stage.model.clone();
    stage.model.alerts.extend_from_within(before.alerts.len()..);
    for (kind, count) in &mut stage.model.rejects {
        *count += *count - before.rejects.get(kind).unwrap_or(&0);
    }
    let mut first = stage.launch(FIRST_BUILD, "run --from-savepoint before --repeat-output");
    stage.catch_up(&mut first);
    first.stop();
    stage.start_over();
    stage.model = once;
}
