//! A task's outputs, and what the engine does to all of them at once.

use std::sync::Arc;

use storm_acker::Shares;

use super::debug_log::DebugLog;
use super::letters::{AnyLetter, Letters};
use crate::engine::exchange::emits::Columns;
use crate::engine::exchange::fanout::Fanout;
use crate::engine::exchange::group::Outbound;
use crate::engine::exchange::merged::MergedBuffer;
use crate::engine::exchange::meta::BufferMeta;
use crate::engine::exchange::router::Subscriber;
use crate::engine::lineage::cursor::Cursor;
use crate::engine::lineage::input_acks::InputAcks;
use crate::engine::lineage::span::Roots;
use crate::grouping::Subscription;
use crate::output::traits::nth;
use crate::{Context, Fault, Outputs, catch_panic};

pub struct Outlet<O> {
    pub outputs: O,
    merged: Option<Arc<MergedBuffer>>,
    /// The streams that follow those of `outputs`.
    letters: Vec<Box<dyn Letters>>,
}

impl<O: Outputs> Outlet<O> {
    /// Outputs that lead nowhere yet.
    pub fn new(is_merged: bool) -> Self {
        Self::around(O::default(), is_merged)
    }

    fn around(mut outputs: O, is_merged: bool) -> Self {
        let merged = is_merged.then(Arc::default);
        if let Some(merged) = &merged {
            outputs.each(|output| output.buffer().merge_into(merged));
        }
        Self { outputs, merged, letters: Vec::new() }
    }

    pub fn for_task(ctx: &Context, outputs: O, letters: Vec<Box<dyn Letters>>) -> Self {
        Self {
            letters,
            ..Self::around(outputs, ctx.graph().has_converging_streams(ctx.0.component))
        }
    }

    /// Outputs for one async call, which [`absorb`](Self::absorb) empties into a task's.
    pub fn twin(is_merged: bool, seeds: &mut Shares) -> Self {
        let mut twin = Self::new(is_merged);
        twin.each_meta(|meta, _| meta.seed(seeds.draw()));
        twin
    }

    /// Moves a twin's emits to the task's outputs, as if the current call had made them there. That
    /// works only for plain emits, and it returns whether they were.
    #[inline(always)]
    pub fn hand_over(&mut self, outputs: &mut O) -> bool {
        let (mut are_plain, mut positions) = (self.merged.is_none(), 0..);
        self.each_meta(|meta, _| are_plain &= meta.has_only_plain_emits());
        if are_plain {
            self.outputs.each(
                #[inline(always)]
                |twin| {
                    let stream = positions.next().expect("an endless range");
                    nth(outputs, stream, |ours| ours.buffer().take_plain(twin.buffer()));
                },
            );
        }
        are_plain
    }

    /// Empties a twin.
    pub fn clear(&mut self) {
        self.each_buffer(&mut BufferMeta::clear);
    }

    /// Adds the configured hooks, prepares the groupings, and connects each stream to its edges.
    pub fn connect(
        &mut self,
        ctx: &Context,
        outbound: &Arc<Outbound>,
        subscribers: Vec<Vec<Subscriber>>,
        seeds: &mut Shares,
    ) -> Result<(), Fault> {
        let merged = if self.merged.is_some() { self.outputs.stream_count() } else { 0 };
        let mut fanouts = fanouts(ctx, outbound, subscribers, merged)?.into_iter();
        self.each_meta(|meta, _| {
            meta.seed(seeds.draw());
            meta.connect(fanouts.next().expect("one for each buffer"));
        });
        for (letters, fanout) in self.letters.iter_mut().zip(fanouts) {
            letters.buffer().parts().0.connect(fanout);
        }
        Ok(())
    }

    /// Visits each buffer that is in use, with the number of its tuples.
    #[inline(always)]
    pub fn each_meta(&mut self, mut visit: impl FnMut(&mut BufferMeta, usize)) {
        if self.outputs.stream_count() > 1
            && let Some(merged) = &self.merged
        {
            let merged = &mut *merged.lock();
            let count = merged.count();
            return visit(&mut merged.meta, count);
        }
        self.outputs.each(
            #[inline(always)]
            |output| {
                let (meta, _, count) = output.buffer().parts();
                visit(meta, count);
            },
        );
    }

    fn each_buffer(&mut self, visit: &mut dyn FnMut(&mut BufferMeta, Columns<'_, '_>)) {
        match &self.merged {
            Some(merged) => merged.lock().with_columns(visit),
            None => self.outputs.each(|output| {
                let (meta, column, _) = output.buffer().parts();
                visit(meta, &mut [column]);
            }),
        }
    }

    /// Makes plain emits join these trees.
    #[inline(always)]
    pub fn anchor_to(&mut self, roots: &Roots) {
        self.each_meta(|meta, _| meta.anchor_to(roots));
    }

    /// Gives a share to the plain emits that have none. Returns the XOR of all that they have taken.
    pub fn seal(&mut self) -> u64 {
        let mut issued = 0;
        self.each_meta(|meta, count| issued ^= meta.seal(count));
        issued
    }

    /// Lets up to so many calls go by with no work on their lineage, for as long as each emits one
    /// tuple. Returns how many may.
    #[inline(never)]
    pub fn begin_mirror(&mut self, cursor: &mut Cursor, most: usize) -> usize {
        let (share, roots) = (cursor.share, cursor.lend_series(most));
        self.each_meta(|meta, _| meta.begin_mirror(roots, share));
        roots.len()
    }

    /// Whether it has one stream, on which the current call has made one emit.
    #[inline(always)]
    pub fn has_emitted_once(&mut self, expects_mirror: bool) -> bool {
        let mut is_once = false;
        if self.outputs.stream_count() == 1 {
            self.each_meta(
                #[inline(always)]
                |meta, count| is_once = meta.has_emitted_once(count, expects_mirror),
            );
        }
        is_once
    }

    /// Brings the lineage up to the current call.
    #[inline(always)]
    pub fn end_mirror(&mut self, acks: &mut InputAcks) {
        self.each_meta(|meta, _| meta.end_mirror());
        acks.cursor.catch_up(acks.remaining);
    }

    /// Takes the shares of the tuples emitted so far out of their inputs'. If those inputs' family
    /// is over, the tuples get all that is left of it, and later emits join the next family.
    #[inline(always)]
    pub fn pass_on_share(&mut self, acks: &mut InputAcks) {
        let InputAcks { cursor, batch, remaining, .. } = acks;
        if self.outputs.stream_count() == 0 {
            return;
        } else if *remaining != cursor.ends_at {
            cursor.share ^= self.seal();
            return self.anchor_to(&cursor.roots);
        }
        if self.outputs.stream_count() > 1 {
            return match &self.merged {
                Some(merged) => merged.end_family(cursor, batch),
                None => self.pass_on_to_several(acks),
            };
        }
        self.each_meta(
            #[inline(always)]
            |meta, count| {
                meta.inherit(count, cursor.share, batch);
                cursor.advance();
                meta.anchor_to(&cursor.roots);
            },
        );
    }

    /// The first buffer that has plain emits inherits the share, less what the others have taken.
    #[inline(always)]
    fn pass_on_to_several(&mut self, InputAcks { cursor, batch, .. }: &mut InputAcks) {
        let mut has_heir = false;
        self.each_meta(|meta, count| {
            if has_heir || !meta.has_plain_emits(count) {
                cursor.share ^= meta.seal(count);
            } else {
                has_heir = true;
            }
        });
        self.each_meta(|meta, count| {
            if meta.has_plain_emits(count) {
                meta.inherit(count, cursor.share, batch);
            }
        });
        if !has_heir {
            batch.ack(&cursor.roots, cursor.share);
        }
        cursor.advance();
        self.anchor_to(&cursor.roots);
    }

    /// Plain emits join no tree until the next turn.
    pub fn end_turn(&mut self, acks: &mut InputAcks) {
        self.anchor_to(&Roots::None);
        if let Some(merged) = &self.merged {
            acks.batch.acks.append(&mut merged.lock().acks.acks);
        }
    }

    /// Takes over the sealed emits of a twin.
    pub fn absorb(&mut self, twin: &mut Self) {
        let mut ours = 0..;
        self.each_buffer(&mut |meta, columns| {
            let (wanted, mut theirs) = (ours.next(), 0..);
            twin.each_buffer(&mut |twin, its_columns| {
                if theirs.next() == wanted {
                    meta.absorb(columns, twin, its_columns);
                }
            });
        });
    }

    /// Keeps what calls emit and change, so that the last can be undone, until [`release`](Self::release).
    pub fn hold(&mut self) {
        self.each_meta(|meta, count| {
            meta.hold();
            meta.call_began_at = count;
        });
        self.outputs.each_state(|_, state| state.set_journaling(true));
    }

    /// Whether several calls can be made while it is held. A merged buffer would need a lock for each.
    pub fn marks_each_call(&self) -> bool {
        self.merged.is_none()
    }

    /// What came before this call stands.
    #[inline(always)]
    pub fn begin_call(&mut self) {
        self.outputs.each(
            #[inline(always)]
            |output| {
                let (meta, _, count) = output.buffer().parts();
                meta.call_began_at = count;
            },
        );
        self.outputs.each_state(
            #[inline(always)]
            |_, state| state.keep_changes(),
        );
    }

    /// While it is held: whether the current call has emitted anything.
    pub fn has_call_emitted(&mut self) -> bool {
        let mut has_emitted = false;
        self.each_meta(|meta, count| has_emitted |= count > meta.call_began_at);
        has_emitted
    }

    pub fn release(&mut self, undoes: bool) {
        self.outputs.each_state(|_, state| {
            if undoes {
                state.each_log(&mut |_, _, keyed| keyed.undo());
            }
            state.set_journaling(false);
        });
        self.each_buffer(&mut |meta, columns| meta.release(columns, undoes));
    }

    /// Gives the letter back if those of its type are not wired.
    pub fn emit_letter(&mut self, letter: AnyLetter) -> Option<AnyLetter> {
        self.letters.iter_mut().try_fold(letter, |letter, letters| letters.offer(letter))
    }

    pub fn route(&mut self) {
        self.each_buffer(&mut BufferMeta::route);
        for letters in &mut self.letters {
            let (meta, column, _) = letters.buffer().parts();
            meta.route(&mut [column]);
        }
    }

    pub fn hurry(&mut self) {
        self.each_meta(|meta, _| meta.hurry());
    }

    pub fn is_blocked(&mut self) -> bool {
        let mut is_blocked = false;
        self.each_meta(|meta, _| is_blocked = is_blocked || meta.is_blocked());
        is_blocked || self.letters.iter_mut().any(|it| it.buffer().parts().0.is_blocked())
    }
}

/// One fanout for the first `merged` streams, if there are any, and one for each of the others.
fn fanouts(
    ctx: &Context,
    outbound: &Arc<Outbound>,
    mut subscribers: Vec<Vec<Subscriber>>,
    merged: usize,
) -> Result<Vec<Fanout>, Fault> {
    if ctx.config().settings().debug {
        ctx.add_task_hook(DebugLog::default());
    }
    for make in &ctx.config().task_hooks {
        let added = catch_panic(|| {
            ctx.add_boxed_hook(make());
            Ok(())
        });
        added.map_err(|fault| fault.within("a task hook"))?;
    }

    let graph = ctx.graph();
    for Subscriber { edge, router } in subscribers.iter_mut().flatten() {
        let (edge, Some(router)) = (&graph.edges[*edge], router) else { continue };
        let (stream, targets) = (graph.stream_of(edge), ctx.0.layout.tasks(edge.to));
        let subscription = Subscription { sender: ctx.task_id(), stream, targets };
        catch_panic(|| router.prepare(ctx, &subscription)).map_err(|fault| {
            fault.within(format_args!("the grouping into `{}`", graph.components[edge.to].name))
        })?;
    }
    let apart = subscribers.split_off(merged).into_iter().zip(merged..);
    let together = (merged > 0).then(|| Fanout::new(outbound.clone(), 0, subscribers));
    let apart = apart.map(|(own, stream)| Fanout::new(outbound.clone(), stream, vec![own]));
    Ok(together.into_iter().chain(apart).collect())
}
