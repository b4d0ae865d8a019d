package bench.sums;

import bench.run.Input;
import bench.run.InputSource;
import bench.run.Plan;
import bench.run.Tally;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The events of bench/state. A batch is a millisecond of event time. */
record Events(Plan plan, Time time) implements Input<Event> {
  static final long PER_MILLISECOND = 1_000;

  /** How a job learns of event time. */
  enum Time {
    NONE,
    /** Flink's default: a watermark each 200 ms. */
    PERIODIC,
    /** A watermark after each batch, so that windows close as early as they can. */
    PROMPT,
    /** A millisecond later, since an event at the very end of a session still joins it. */
    PROMPT_FOR_SESSIONS
  }

  KeyedStream<Event, Long> byKey(StreamExecutionEnvironment env) {
    WatermarkStrategy<Event> watermarks =
        time == Time.PERIODIC
            ? WatermarkStrategy.forMonotonousTimestamps()
            : WatermarkStrategy.noWatermarks();
    return env.fromSource(
            new InputSource<>(this, plan), watermarks, "events", Types.POJO(Event.class))
        .keyBy(event -> event.key, Types.LONG);
  }

  /** How long after the origin the events of a millisecond are due, in a paced run. */
  static long nanosUntil(long millisecond, long pace) {
    return (long) (millisecond * PER_MILLISECOND * 1e9 / pace);
  }

  @Override
  public Cursor<Event> open(int share, long position) {
    return new Share(share + position * plan.parallelism());
  }

  private final class Share implements Cursor<Event> {
    private final Event event = new Event();
    private final long origin = Tally.current().origin();
    private long number;

    Share(long number) {
      this.number = number;
    }

    @Override
    public boolean emitBatch(SourceOutput<Event> output) {
      if (number >= plan.events()) {
        return false;
      }
      long millisecond = number / PER_MILLISECOND;
      if (plan.pace() != null) {
        sleepUntil(origin + nanosUntil(millisecond, plan.pace()));
      }
      long end = Math.min(plan.events(), (millisecond + 1) * PER_MILLISECOND);
      for (; number < end; number += plan.parallelism()) {
        event.key = Keys.of(number, plan.keys());
        event.value = number % 1_000;
        if (time == Time.NONE) {
          output.collect(event);
        } else {
          output.collect(event, millisecond);
        }
      }
      if (time == Time.PROMPT || time == Time.PROMPT_FOR_SESSIONS) {
        output.emitWatermark(new Watermark(millisecond - (time == Time.PROMPT ? 1 : 2)));
      }
      return true;
    }

    @Override
    public long position() {
      return number / plan.parallelism();
    }

    private static void sleepUntil(long due) {
      for (long left = due - System.nanoTime(); left > 0; left = due - System.nanoTime()) {
        LockSupport.parkNanos(left);
      }
    }
  }
}
