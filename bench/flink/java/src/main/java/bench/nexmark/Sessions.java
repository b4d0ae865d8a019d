package bench.nexmark;

import bench.run.Sum;
import java.time.Duration;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/** q11: how many bids there are in each session of each bidder. */
public final class Sessions {
  private Sessions() {}

  /** A row. */
  public record Session(long bidder, long bids, long start, long end) {}

  static void define(Events events) {
    WindowFunction<Long, Session, Long, TimeWindow> label =
        (bidder, window, bids, out) ->
            out.collect(
                new Session(bidder, bids.iterator().next(), window.getStart(), window.getEnd()));
    Rows.append(
        events
            .timed(Long.class, Events.bids(bid -> bid.bidder))
            .keyBy(bidder -> bidder, Types.LONG)
            .window(EventTimeSessionWindows.withGap(Duration.ofSeconds(10)))
            .aggregate(new Sum<>(bid -> 1), label, Sum.ACCUMULATOR, Types.POJO(Session.class)),
        (hash, it) -> hash.and(it.bidder).and(it.bids).and(it.start).and(it.end));
  }
}
