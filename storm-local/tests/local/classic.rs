//! Storm's classic word count: endless, reliable, on two workers, and killed after a while.

use std::collections::{BTreeMap, HashMap};

use crate::support::*;

const SENTENCES: [&str; 3] = ["the storm rolls in", "the rain falls", "in the end the sky clears"];

#[tuple]
struct Sentence {
    sentence: String,
}

#[tuple]
struct Word {
    word: String,
}

#[derive(Clone)]
struct Sentences {
    emitted: usize,
    acked: Log<usize>,
}

#[spout]
impl Sentences {
    fn next_tuple(&mut self, out: &mut SpoutOut<Sentence, usize>) -> Next {
        self.emitted += 1;
        self.fail(self.emitted, out);
        Next::Ready
    }

    fn ack(&mut self, id: usize) {
        self.acked.push(id);
    }

    fn fail(&mut self, id: usize, out: &mut SpoutOut<Sentence, usize>) {
        out.emit_with_id(Sentence { sentence: SENTENCES[id % 3].into() }, id);
    }
}

/// Fails every seventh sentence before splitting it.
#[derive(Clone)]
struct Split(u64);

#[bolt]
impl Split {
    fn execute(
        &mut self,
        input: Sentence,
        source: &Source,
        ctx: &Context,
        out: &mut Out<Word>,
    ) -> Result<(), &'static str> {
        assert_eq!(ctx.worker_of(source.task()), ctx.worker_of(ctx.task_id()));
        self.0 += 1;
        if self.0.is_multiple_of(7) {
            return Err("a passing fault");
        }
        input.sentence.split(' ').for_each(|word| out.emit(Word { word: word.into() }));
        Ok(())
    }
}

#[derive(Clone)]
struct Count {
    counts: HashMap<String, u64>,
    report: Log<(String, u64)>,
}

#[bolt]
impl Count {
    fn execute(&mut self, input: Word) {
        *self.counts.entry(input.word).or_default() += 1;
    }

    fn cleanup(&mut self) {
        self.counts.drain().for_each(|count| self.report.push(count));
    }
}

#[test]
fn the_counts_are_those_of_the_acked_sentences() {
    let (acked, counts) = (Log::new(), Log::new());
    let running = submit(
        Config::default().workers(2),
        topology! {
            spout sentences(executors = 2) = Sentences { emitted: 0, acked: acked.clone() };
            bolt split(executors = 2, tasks = 4) = Split(0);
            bolt count(executors = 1, tasks = 4) = Count { counts: HashMap::new(), report: counts.clone() };
            sentences => split by local_or_shuffle;
            split => count by fields(word);
        },
    );
    acked.wait_for(20_000);
    let report = running.kill(FOREVER).unwrap();
    assert!(report.drained && report.replays > 1_000 && report.panics == 0);
    assert_eq!(report.acked + report.replays, report.emitted);

    let mut expected = BTreeMap::<String, u64>::new();
    for word in acked.take().into_iter().flat_map(|id| SENTENCES[id % 3].split(' ')) {
        *expected.entry(word.into()).or_default() += 1;
    }
    assert_eq!(sorted(counts.take()), expected.into_iter().collect::<Vec<_>>());
}
