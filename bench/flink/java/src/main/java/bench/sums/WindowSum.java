package bench.sums;

/** The result of one key's window. */
public final class WindowSum {
  public long key;
  public long start;
  public long sum;

  long weight() {
    return Keys.weigh(key ^ start << 24, sum);
  }

  Event toEvent() {
    Event event = new Event();
    event.key = key;
    event.value = sum;
    return event;
  }
}
