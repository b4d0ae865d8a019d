package bench;

import java.util.HashMap;
import java.util.Map;

/** What the spout task and the sink task with one index have seen during a turn. */
final class Tally {
  final Counter acked = new Counter();
  final Counter delivered = new Counter();
  final Counter sum = new Counter();

  /** A one-element array is a count that can grow without boxing. */
  final Map<String, long[]> wordCounts = new HashMap<>();
}
