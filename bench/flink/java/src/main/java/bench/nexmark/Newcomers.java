package bench.nexmark;

import java.time.Duration;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/** q8: the people who sign up and open an auction in the same ten seconds. */
public final class Newcomers
    implements AggregateFunction<Newcomers.Activity, Newcomers.Seen, Newcomers.Seen> {
  private static final long serialVersionUID = 1;

  /** Someone has signed up, which gives their name, or has opened an auction. */
  public static final class Activity {
    public long person;
    public String name;

    static Activity of(long person, String name) {
      Activity activity = new Activity();
      activity.person = person;
      activity.name = name;
      return activity;
    }
  }

  /** What a person has done in a window. */
  public static final class Seen {
    public String name;
    public boolean hasSold;
  }

  /** A row. */
  public record Newcomer(long id, String name, long start) {}

  static void define(Events events) {
    WindowFunction<Seen, Newcomer, Long, TimeWindow> ifBoth =
        (id, window, only, out) -> {
          Seen seen = only.iterator().next();
          if (seen.name != null && seen.hasSold) {
            out.collect(new Newcomer(id, seen.name, window.getStart()));
          }
        };
    TypeInformation<Seen> seen = Types.POJO(Seen.class);
    Rows.append(
        events
            .timed(Activity.class, Newcomers::decode)
            .keyBy(activity -> activity.person, Types.LONG)
            .window(TumblingEventTimeWindows.of(Duration.ofSeconds(10)))
            .aggregate(new Newcomers(), ifBoth, seen, Types.POJO(Newcomer.class)),
        (hash, it) -> hash.and(it.id).and(it.name).and(it.start));
  }

  private static Activity decode(int kind, Block block) {
    if (kind == Person.KIND) {
      Person person = Person.read(block);
      return Activity.of(person.id, person.name);
    }
    return kind == Auction.KIND ? Activity.of(Auction.read(block).seller, null) : null;
  }

  @Override
  public Seen createAccumulator() {
    return new Seen();
  }

  @Override
  public Seen add(Activity activity, Seen seen) {
    if (activity.name == null) {
      seen.hasSold = true;
    } else {
      seen.name = activity.name;
    }
    return seen;
  }

  @Override
  public Seen getResult(Seen seen) {
    return seen;
  }

  @Override
  public Seen merge(Seen seen, Seen more) {
    throw new UnsupportedOperationException("tumbling windows do not merge");
  }
}
