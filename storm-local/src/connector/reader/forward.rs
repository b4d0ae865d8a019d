/// Makes a spout of a struct whose field `spout` is a [`ReaderSpout`](crate::reader::ReaderSpout),
/// so that a connector can have a name and options of its own, and keep its reader private.
///
/// `forward_to_spout!(LogSpout<T>, Line)` is for a struct that emits its parameter `T`, and whose
/// dead letters hold a `Line`. The crate must depend on `storm-core`.
#[macro_export]
macro_rules! forward_to_spout {
    ($name:ident<$tuple:ident>, $letter:ty) => {
        const _: () = {
            use ::storm_core::{Context, Failure, Fault, Next, NextTuple, Spout, Tuple};
            use $crate::reader::{ReaderStreams, RecordId};

            type Outcome<V = ()> = ::std::result::Result<V, Fault>;

            impl<$tuple: Tuple> Spout<RecordId> for $name<$tuple> {
                type Outputs = ReaderStreams<$tuple, $letter>;
                type Mode = ::storm_core::Blocking;
                const LIMITS_RETRIES: bool = true;

                fn needs_pool(&self) -> bool {
                    self.spout.needs_pool()
                }

                fn is_retrying(&self) -> bool {
                    self.spout.is_retrying()
                }

                fn participant(&mut self) -> Option<&mut dyn $crate::reader::Participant> {
                    self.spout.participant()
                }

                fn open(&mut self, ctx: &Context) -> Outcome {
                    self.spout.open(ctx)
                }

                fn activate(&mut self, ctx: &Context) -> Outcome {
                    self.spout.activate(ctx)
                }

                fn deactivate(&mut self, ctx: &Context) -> Outcome {
                    self.spout.deactivate(ctx)
                }

                #[inline(always)]
                fn ack(&mut self, id: RecordId, out: &mut Self::Outputs, ctx: &Context) -> Outcome {
                    self.spout.ack(id, out, ctx)
                }

                fn fail(
                    &mut self,
                    id: RecordId,
                    why: Failure,
                    out: &mut Self::Outputs,
                    ctx: &Context,
                ) -> Outcome {
                    self.spout.fail(id, why, out, ctx)
                }

                fn close(&mut self, ctx: &Context) -> Outcome {
                    self.spout.close(ctx)
                }
            }

            impl<$tuple: Tuple> NextTuple<RecordId> for $name<$tuple> {
                #[inline(always)]
                fn next_tuple(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Outcome<Next> {
                    self.spout.next_tuple(out, ctx)
                }
            }
        };
    };
}
