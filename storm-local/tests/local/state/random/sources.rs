//! The spouts of a random graph.

use super::components::Part;
use super::model::RATES;
use crate::sink::database::Row;
use crate::support::*;

impl Part {
    fn next_row(&self, next: &mut u64, ctx: &Context) -> Option<Row> {
        self.probe.note_input();
        let at = Some(*next).filter(|&at| at < self.node.rows)?;
        *next += 1;
        Some(self.node.row(&[ctx.task_index() as u64, at]))
    }
}

/// Some emit with ids, and so wait for checkpoints.
#[derive(Clone)]
pub struct Source(pub Part);

#[spout]
impl Source {
    fn next_tuple(
        &mut self,
        next: &mut Position<u64>,
        out: &mut SpoutOut<Row, u64>,
        ctx: &Context,
    ) -> Next {
        let Some(row) = self.0.next_row(next, ctx) else { return Next::Done };
        let (pause, size) = (row.number % 3, self.0.node.size);
        if size == 4 {
            out.emit_with_id(row, **next)
        } else {
            out.emit(row)
        }
        if pause == 0 { Next::Sleep(ms(size * 3)) } else { Next::Ready }
    }

    fn ack(&mut self, _: u64) {}
}

#[derive(Clone)]
pub struct AsyncSource(pub Part);

#[spout]
impl AsyncSource {
    async fn next_tuple(
        &mut self,
        next: &mut Position<u64>,
        out: &mut SpoutOut<Row>,
        ctx: &Context,
    ) -> Next {
        tokio::time::sleep(ms(self.0.node.size / 2)).await;
        let Some(row) = self.0.next_row(next, ctx) else { return Next::Done };
        out.emit(row);
        tokio::time::sleep(ms(self.0.node.size % 2)).await;
        Next::Ready
    }
}

/// Fills a lookup's table.
#[derive(Clone)]
pub struct Rates(pub Part);

#[spout]
impl Rates {
    fn next_tuple(
        &mut self,
        next: &mut Position<u64>,
        out: &mut SpoutOut<(u64, Option<u64>)>,
    ) -> Next {
        self.0.probe.note_input();
        if **next == RATES {
            return Next::Done;
        }
        out.emit(self.0.node.rate(**next));
        **next += 1;
        Next::Sleep(ms(1))
    }
}
