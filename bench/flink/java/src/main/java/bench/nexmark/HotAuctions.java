package bench.nexmark;

import bench.run.Sum;
import it.unimi.dsi.fastutil.longs.Long2LongOpenHashMap;
import java.time.Duration;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/** q5: every two seconds, the auctions that have had the most bids in the last ten. */
public final class HotAuctions {
  private static final Duration SIZE = Duration.ofSeconds(10);
  private static final Duration SLIDE = Duration.ofSeconds(2);

  private HotAuctions() {}

  /** The bids for an auction in a window. */
  public static final class Count {
    public long start;
    public long auction;
    public long bids;

    static Count of(long start, long auction, long bids) {
      Count count = new Count();
      count.start = start;
      count.auction = auction;
      count.bids = bids;
      return count;
    }
  }

  static void define(Events events) {
    TypeInformation<Count> type = Types.POJO(Count.class);
    WindowFunction<Long, Count, Long, TimeWindow> label =
        (auction, window, bids, out) ->
            out.collect(Count.of(window.getStart(), auction, bids.iterator().next()));
    DataStream<Count> counts =
        events
            .timed(Bid.class, Events.bids(bid -> bid))
            .transform("panes", Types.TUPLE(Types.LONG, Types.LONG), new Panes())
            .keyBy(pane -> pane.f0, Types.LONG)
            .window(SlidingEventTimeWindows.of(SIZE, SLIDE))
            .aggregate(new Sum<>(pane -> pane.f1), label, Sum.ACCUMULATOR, type);
    Rows.append(
        Highest.of(counts, SLIDE, count -> count.bids),
        (hash, count) -> hash.and(count.start).and(count.auction).and(count.bids));
  }

  /** Emits pairs of an auction and its bids. */
  private static final class Panes extends Combiner<Bid, Tuple2<Long, Long>> {
    private static final long serialVersionUID = 1;

    private final Long2LongOpenHashMap counts = new Long2LongOpenHashMap();

    Panes() {
      super(SLIDE);
    }

    @Override
    void add(Bid bid) {
      counts.addTo(bid.auction, 1);
    }

    @Override
    void flush() {
      counts.forEach((auction, bids) -> emit(Tuple2.of(auction, bids)));
      counts.clear();
    }
  }
}
