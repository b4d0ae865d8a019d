//! A spout and a bolt for a word count whose other components are Java, in
//! `tests/java/src/main/java/wordcount`. Storm starts this program once for each of their tasks.

use std::error::Error;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, tuple};
use storm_multilang::StormTask;

#[tuple]
struct Sentence {
    number: usize,
    sentence: String,
}

#[tuple]
struct Word {
    word: String,
    number: usize,
}

/// Emits its share of the lines in the configuration, until each has been acked.
#[derive(Default)]
struct Sentences {
    lines: Vec<String>,
    todo: Vec<usize>,
}

#[spout]
impl Sentences {
    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        let text: String = ctx.config().get("word.count.text")?.unwrap_or_default();
        self.lines = text.lines().map(String::from).collect();
        self.todo = (ctx.task_index()..self.lines.len()).step_by(ctx.task_count()).collect();
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<Sentence, usize>) -> Next {
        let Some(number) = self.todo.pop() else { return Next::Done };
        out.emit_with_id(Sentence { number, sentence: self.lines[number].clone() }, number);
        Next::Ready
    }

    fn fail(&mut self, number: usize, why: Failure) {
        println!("sentence {number} will be replayed: {why}");
        self.todo.push(number);
    }
}

struct Split;

#[bolt]
impl Split {
    fn execute(&mut self, input: Sentence, out: &mut Out<Word>) -> Result<(), &'static str> {
        if input.sentence.contains('\0') {
            return Err("a sentence has a NUL character");
        }
        for word in input.sentence.split_whitespace() {
            out.emit(Word { word: word.into(), number: input.number });
        }
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let task = StormTask::accept()?;
    match task.component() {
        "sentences" => task.spout(Sentences::default()).output(|streams| &streams.out).serve()?,
        "split" => task.bolt(Split).input::<Sentence>().output(|streams| &streams.out).serve()?,
        other => return Err(format!("this program has no component `{other}`").into()),
    }
    Ok(())
}
