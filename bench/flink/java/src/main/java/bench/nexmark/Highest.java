package bench.nexmark;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.windowing.AllWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/** q7, and the end of q5: all that tie for the highest score of each tumbling window. */
final class Highest<T> implements AggregateFunction<T, List<T>, List<T>> {
  private static final long serialVersionUID = 1;

  private final Score<T> score;

  interface Score<T> extends Serializable {
    long of(T value);
  }

  private Highest(Score<T> score) {
    this.score = score;
  }

  static void bids(Events events) {
    DataStream<Bid> bids = events.timed(Bid.class, Events.bids(bid -> bid));
    Rows.append(
        of(bids, Duration.ofSeconds(10), bid -> bid.price),
        (hash, it) -> hash.and(it.auction).and(it.bidder).and(it.price).and(it.at).and(it.extra));
  }

  /** Each task finds its own highest, and then one task merges those. */
  static <T> DataStream<T> of(DataStream<T> values, Duration size, Score<T> score) {
    Highest<T> highest = new Highest<>(score);
    TypeInformation<T> type = values.getType();
    TypeInformation<List<T>> list = Types.LIST(type);
    AllWindowFunction<List<T>, T, TimeWindow> each =
        (window, ties, out) -> ties.iterator().next().forEach(out::collect);
    return values
        .transform("local highest", type, new Local<>(size, highest))
        .windowAll(TumblingEventTimeWindows.of(size))
        .aggregate(highest, each, list, type);
  }

  @Override
  public List<T> createAccumulator() {
    return new ArrayList<>();
  }

  @Override
  public List<T> add(T value, List<T> ties) {
    int order = ties.isEmpty() ? 0 : Long.compare(score.of(value), score.of(ties.get(0)));
    if (order > 0) {
      ties.clear();
    }
    if (order >= 0) {
      ties.add(value);
    }
    return ties;
  }

  @Override
  public List<T> getResult(List<T> ties) {
    return ties;
  }

  @Override
  public List<T> merge(List<T> ties, List<T> more) {
    more.forEach(value -> add(value, ties));
    return ties;
  }

  private static final class Local<T> extends Combiner<T, T> {
    private static final long serialVersionUID = 1;

    private final Highest<T> highest;
    private final ArrayList<T> ties = new ArrayList<>();

    Local(Duration size, Highest<T> highest) {
      super(size);
      this.highest = highest;
    }

    @Override
    void add(T value) {
      highest.add(value, ties);
    }

    @Override
    void flush() {
      ties.forEach(this::emit);
      ties.clear();
    }
  }
}
