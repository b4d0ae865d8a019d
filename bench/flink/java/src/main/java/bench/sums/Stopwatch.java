package bench.sums;

import bench.run.Plan;
import bench.run.Tally;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;

/** Notes for each result how long ago the event that closes its window was due. */
final class Stopwatch extends RichMapFunction<WindowSum, WindowSum> {
  private static final long serialVersionUID = 1;

  private final long windowMillis;
  private final long lastMillisecond;
  private final long pace;
  private transient long origin;
  private transient List<Tally.Latency> latencies;

  Stopwatch(long windowMillis, Plan plan) {
    this.windowMillis = windowMillis;
    lastMillisecond = (plan.events() - 1) / Events.PER_MILLISECOND;
    pace = plan.pace();
  }

  @Override
  public void open(OpenContext context) {
    origin = Tally.current().origin();
    latencies = new ArrayList<>();
  }

  @Override
  public WindowSum map(WindowSum result) {
    // The last event closes the last window.
    long due = Events.nanosUntil(Math.min(result.start + windowMillis, lastMillisecond), pace);
    latencies.add(new Tally.Latency(due, System.nanoTime() - origin - due));
    return result;
  }

  @Override
  public void close() {
    Tally.current().addLatencies(latencies);
  }
}
