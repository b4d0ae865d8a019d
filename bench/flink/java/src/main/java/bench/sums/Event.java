package bench.sums;

/** A POJO. Its time travels as the record's timestamp, and only where a window needs it. */
public final class Event {
  public long key;
  public long value;
}
