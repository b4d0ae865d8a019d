package bench.run;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What the tasks of the present run report. They all share this JVM, and call it rarely. */
public final class Tally {
  private static volatile Tally current;

  private final Set<Long> checkpoints = new HashSet<>();
  private final List<Latency> latencies = new ArrayList<>();
  private long lastTimedCheckpoint;
  private int unsavedShares;
  private Long origin;
  private long began;
  private Long ended;
  private long digest;

  /** When a result was due, from the origin, and how much later it came. Both are nanoseconds. */
  public record Latency(long due, long delay) {}

  /** The twin of {@code Outcome} in the Rust. */
  record Outcome(double seconds, long digest, int checkpoints, List<Latency> latencies) {}

  private Tally(int shares) {
    unsavedShares = shares;
  }

  static void reset(Plan plan) {
    current = new Tally(plan.parallelism());
  }

  public static Tally current() {
    return current;
  }

  /** The clock starts when the last task is ready, so the job's start is not timed. */
  public synchronized void taskIsReady() {
    began = System.nanoTime();
  }

  /** The clock stops when the last task has had all its input. */
  public synchronized void inputHasEnded() {
    ended = System.nanoTime();
  }

  /** The time from which a paced input's schedule counts: that of the first call. */
  public synchronized long origin() {
    if (origin == null) {
      origin = System.nanoTime();
    }
    return origin;
  }

  public synchronized void addToDigest(long part) {
    digest += part;
  }

  public synchronized void addLatencies(List<Latency> more) {
    latencies.addAll(more);
  }

  synchronized void checkpointHasBegun(long id) {
    if (ended == null) {
      lastTimedCheckpoint = Math.max(lastTimedCheckpoint, id);
    }
  }

  /** Only those that began on the clock count. */
  synchronized void checkpointIsComplete(long id) {
    if (id <= lastTimedCheckpoint) {
      checkpoints.add(id);
    }
  }

  synchronized void shareIsSaved() {
    if (--unsavedShares == 0) {
      Harness.tell("saved");
    }
  }

  synchronized Outcome outcome() {
    return new Outcome((ended - began) / 1e9, digest, checkpoints.size(), latencies);
  }
}
