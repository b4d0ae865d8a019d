package bench;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** One finite run through a topology that stays up, and therefore stays compiled. */
final class Turn {
  /**
   * What the driver asks for.
   *
   * @param input how many tuples the spouts emit in all
   * @param deliveries how many tuples the sinks must see
   * @param rate tuples per second, or 0 for as fast as possible
   */
  record Request(int input, long deliveries, long rate) {}

  /** What the driver gets back. The latencies are in nanoseconds, in input order. */
  record Reply(
      double seconds, Map<String, Long> answer, long acked, long[] latencies, long corpusBytes) {}

  private static final long POLL_MILLIS = 4;

  /** The tasks share a JVM with the driver's link, and find their work here. */
  private static volatile Turn current = new Turn(new Request(0, 0, 0), 0);

  final Request request;
  private final List<Tally> tallies;
  private final long[] latencies;
  private long startNanos;
  private double seconds;
  private volatile boolean running;

  Turn(Request request, int tasks) {
    this.request = request;
    tallies = Stream.generate(Tally::new).limit(tasks).toList();
    latencies = new long[request.rate() == 0 ? 0 : request.input()];
  }

  static Turn current() {
    return current;
  }

  Tally tally(int taskIndex) {
    return tallies.get(taskIndex);
  }

  boolean isRunning() {
    return running;
  }

  boolean isDue(int index) {
    return running && (request.rate() == 0 || nanosSinceDue(index) >= 0);
  }

  void recordAck(int taskIndex, int index) {
    if (request.rate() != 0) {
      latencies[index] = nanosSinceDue(index);
    }
    tally(taskIndex).acked.add(1);
  }

  /** Hands this turn to the tasks, which may get its tuples from a worker that starts sooner. */
  void prepare() {
    current = this;
  }

  /** Waits until every tuple of the spout tasks in this worker is delivered and acked. */
  void run(Plan plan, List<Integer> spoutIndices) throws InterruptedException {
    final long emits = spoutIndices.stream()
        .mapToLong(index -> (request.input() + plan.tasks() - 1L - index) / plan.tasks()).sum();
    final long deliveries = plan.workers() == 1 ? request.deliveries() : 0;
    startNanos = System.nanoTime();
    running = true;
    if (request.rate() != 0) {
      // Polling any sooner would only disturb the latencies.
      Thread.sleep(request.input() * 1000L / request.rate());
    }
    while (total(tally -> tally.delivered) < deliveries
        || plan.acked() && total(tally -> tally.acked) < emits) {
      Thread.sleep(POLL_MILLIS);
    }
    seconds = (System.nanoTime() - startNanos) / 1e9;
  }

  /** Ends the turn, once every worker has run it. */
  Reply report() {
    running = false;
    return new Reply(
        seconds, answer(), total(tally -> tally.acked), latencies, Corpus.loadedBytes());
  }

  private long nanosSinceDue(int index) {
    return System.nanoTime() - startNanos - index * 1_000_000_000L / request.rate();
  }

  private long total(Function<Tally, Counter> counter) {
    return tallies.stream().map(counter).mapToLong(Counter::get).sum();
  }

  private Map<String, Long> answer() {
    Map<String, Long> counts = new HashMap<>();
    for (Tally tally : tallies) {
      tally.wordCounts.forEach((word, count) -> counts.merge(word, count[0], Long::sum));
    }
    if (!counts.isEmpty() || total(tally -> tally.delivered) == 0) {
      return counts;
    }
    return Map.of("tuples", total(tally -> tally.delivered), "sum", total(tally -> tally.sum));
  }
}
