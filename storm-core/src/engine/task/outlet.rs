//! A task's outputs, and what the engine does to all of them at once.

use std::sync::Arc;

use storm_acker::Shares;

use super::debug_log::DebugLog;
use crate::engine::exchange::emits::Columns;
use crate::engine::exchange::fanout::Fanout;
use crate::engine::exchange::group::Outbound;
use crate::engine::exchange::merged::MergedBuffer;
use crate::engine::exchange::meta::BufferMeta;
use crate::engine::exchange::router::Subscriber;
use crate::engine::lineage::input_acks::InputAcks;
use crate::engine::lineage::span::Roots;
use crate::grouping::Subscription;
use crate::{Context, Fault, Outputs, catch_panic};

pub struct Outlet<O> {
    pub outputs: O,
    merged: Option<Arc<MergedBuffer>>,
}

impl<O: Outputs> Outlet<O> {
    /// Outputs that lead nowhere yet.
    pub fn new(is_merged: bool) -> Self {
        let (mut outputs, merged) = (O::default(), is_merged.then(Arc::default));
        if let Some(merged) = &merged {
            outputs.each(|output| output.buffer().merge_into(merged));
        }
        Self { outputs, merged }
    }

    pub fn for_task(ctx: &Context) -> Self {
        Self::new(ctx.graph().has_converging_streams(ctx.0.component))
    }

    /// Outputs for one async call, which [`absorb`](Self::absorb) empties into a task's.
    pub fn twin(is_merged: bool, roots: &Roots, seeds: &mut Shares) -> Self {
        let mut twin = Self::new(is_merged);
        twin.each_meta(|meta, _| {
            meta.seed(seeds.draw());
            meta.anchor_to(roots);
        });
        twin
    }

    /// Adds the configured hooks, prepares the groupings, and connects each stream to its edges.
    pub fn connect(
        &mut self,
        ctx: &Context,
        outbound: &Arc<Outbound>,
        subscribers: Vec<Vec<Subscriber>>,
        seeds: &mut Shares,
    ) -> Result<(), Fault> {
        let mut fanouts = fanouts(ctx, outbound, subscribers, self.merged.is_some())?.into_iter();
        self.each_meta(|meta, _| {
            meta.seed(seeds.draw());
            meta.connect(fanouts.next().expect("one for each buffer"));
        });
        Ok(())
    }

    /// Visits each buffer that is in use, with the number of its tuples.
    #[inline(always)]
    pub fn each_meta(&mut self, mut visit: impl FnMut(&mut BufferMeta, usize)) {
        if O::NAMES.len() > 1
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

    /// Takes the shares of the tuples emitted so far out of their inputs'. If those inputs' family
    /// is over, the tuples get all that is left of it, and later emits join the next family.
    #[inline(always)]
    pub fn pass_on_share(&mut self, acks: &mut InputAcks) {
        let InputAcks { cursor, batch, remaining, .. } = acks;
        if O::NAMES.is_empty() {
            return;
        } else if *remaining != cursor.ends_at {
            cursor.share ^= self.seal();
            return self.anchor_to(&cursor.roots);
        }
        if O::NAMES.len() > 1 {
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

    pub fn route(&mut self) {
        self.each_buffer(&mut BufferMeta::route);
    }

    pub fn hurry(&mut self) {
        self.each_meta(|meta, _| meta.hurry());
    }

    pub fn is_blocked(&mut self) -> bool {
        let mut is_blocked = false;
        self.each_meta(|meta, _| is_blocked = is_blocked || meta.is_blocked());
        is_blocked
    }
}

/// A fanout for each stream, or one for them all.
fn fanouts(
    ctx: &Context,
    outbound: &Arc<Outbound>,
    mut subscribers: Vec<Vec<Subscriber>>,
    is_merged: bool,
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
    if is_merged {
        return Ok(vec![Fanout::new(outbound.clone(), 0, subscribers)]);
    }
    let streams = subscribers.into_iter().enumerate();
    Ok(streams.map(|(stream, own)| Fanout::new(outbound.clone(), stream, vec![own])).collect())
}
