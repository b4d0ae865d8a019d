package bench.sums;

import bench.run.DigestSink;
import bench.run.Plan;
import bench.run.Sum;
import bench.sums.Events.Time;
import java.time.Duration;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The jobs that sum each key's events by window. */
public final class Windows {
  private static final Duration SIZE = Duration.ofSeconds(10);
  private static final Duration SLIDE = Duration.ofSeconds(2);
  private static final Duration GAP = Duration.ofMillis(300);
  private static final Duration BRIEF = Duration.ofMillis(100);

  private Windows() {}

  public static void tumbling(StreamExecutionEnvironment env, Plan plan) {
    check(sum(new Events(plan, Time.PROMPT).byKey(env), TumblingEventTimeWindows.of(SIZE)));
  }

  public static void sliding(StreamExecutionEnvironment env, Plan plan) {
    check(sum(new Events(plan, Time.PROMPT).byKey(env), SlidingEventTimeWindows.of(SIZE, SLIDE)));
  }

  /** Flink's sliding window adds an event to five sums. This adds it to one, and slides those. */
  public static void slidingByPanes(StreamExecutionEnvironment env, Plan plan) {
    DataStream<Event> panes =
        sum(new Events(plan, Time.PROMPT).byKey(env), TumblingEventTimeWindows.of(SLIDE))
            .map(WindowSum::toEvent);
    KeyedStream<Event, Long> unshuffled =
        DataStreamUtils.reinterpretAsKeyedStream(panes, pane -> pane.key, Types.LONG);
    check(sum(unshuffled, SlidingEventTimeWindows.of(SIZE, SLIDE)));
  }

  /** Sums each key's runs of events. */
  public static void sessions(StreamExecutionEnvironment env, Plan plan) {
    KeyedStream<Event, Long> events = new Events(plan, Time.PROMPT_FOR_SESSIONS).byKey(env);
    check(sum(events, EventTimeSessionWindows.withGap(GAP)));
  }

  /** Closes many windows, and in a paced run notes how late each result is. */
  public static void brief(StreamExecutionEnvironment env, Plan plan) {
    boolean isOnDefaults = plan.pace() != null && plan.bufferTimeoutMs() == null;
    Events events = new Events(plan, isOnDefaults ? Time.PERIODIC : Time.PROMPT);
    DataStream<WindowSum> sums = sum(events.byKey(env), TumblingEventTimeWindows.of(BRIEF));
    check(plan.pace() == null ? sums : sums.map(new Stopwatch(BRIEF.toMillis(), plan)));
  }

  private static DataStream<WindowSum> sum(
      KeyedStream<Event, Long> events, WindowAssigner<Object, TimeWindow> windows) {
    return events.window(windows).aggregate(new Sum<Event>(event -> event.value), new Label());
  }

  private static void check(DataStream<WindowSum> sums) {
    sums.sinkTo(new DigestSink<>(WindowSum::weight));
  }

  private static final class Label implements WindowFunction<Long, WindowSum, Long, TimeWindow> {
    private static final long serialVersionUID = 1;

    @Override
    public void apply(Long key, TimeWindow window, Iterable<Long> sum, Collector<WindowSum> out) {
      WindowSum result = new WindowSum();
      result.key = key;
      result.start = window.getStart();
      result.sum = sum.iterator().next();
      out.collect(result);
    }
  }
}
