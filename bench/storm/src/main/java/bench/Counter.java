package bench;

import java.util.concurrent.atomic.AtomicLongArray;

/** A number with one writer, padded so that two tasks' counters never share a cache line. */
final class Counter {
  private static final int MIDDLE = 8;

  private final AtomicLongArray cells = new AtomicLongArray(2 * MIDDLE);

  /** Also publishes the writer's earlier writes to whoever reads the new value. */
  void add(long amount) {
    cells.setRelease(MIDDLE, cells.getPlain(MIDDLE) + amount);
  }

  long get() {
    return cells.getAcquire(MIDDLE);
  }
}
