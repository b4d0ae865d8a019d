/// Makes a bolt of a struct that has a [`Sink`](crate::Sink) in its field `sink`, so that a
/// connector can have a name and methods of its own.
///
/// The struct's first parameter is the type of its tuples. Bounds on any others follow a `where`,
/// as in `forward_to_sink!(TableSink<T, F> where F: Send + 'static)`. The calling crate must depend
/// on `storm-core`.
#[macro_export]
macro_rules! forward_to_sink {
    ($name:ident<$tuple:ident $(, $other:ident)*> $(where $($bounds:tt)+)?) => {
        const _: () = {
            use ::std::result::Result;

            use ::storm_core::{Blocking, Bolt, Context, Execute, Fault, Input, Load, Source, Tuple};

            impl<$tuple: Tuple $(, $other)*> Bolt for $name<$tuple $(, $other)*>
            $(where $($bounds)+)?
            {
                type Outputs = ();
                type Mode = Blocking;
                const TICKS: bool = false;
                const CAN_FAIL: bool = false;

                fn participant(&mut self) -> Option<&mut dyn $crate::reader::Participant> {
                    self.sink.participant()
                }

                fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
                    self.sink.prepare(ctx)
                }

                fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
                    self.sink.poll(must_end, ctx)
                }

                fn barrier(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
                    self.sink.barrier(out, ctx)
                }

                fn flush(&mut self, out: &mut (), ctx: &Context) -> Result<(), Fault> {
                    self.sink.flush(out, ctx)
                }

                fn cleanup(&mut self, ctx: &Context) -> Result<(), Fault> {
                    self.sink.cleanup(ctx)
                }
            }

            impl<$tuple: Tuple $(, $other)*> Execute<$tuple> for $name<$tuple $(, $other)*>
            $(where $($bounds)+)?
            {
                #[inline]
                fn execute(
                    &mut self,
                    input: Input<'_, $tuple>,
                    out: &mut (),
                    source: &Source,
                    ctx: &Context,
                ) -> Result<(), Fault> {
                    self.sink.execute(input, out, source, ctx)
                }
            }
        };
    };
}
