package bench;

import java.util.List;

/**
 * An empty tuple that spouts send along every edge once their input is out.
 *
 * <p>When Storm flushes a batch into a nearly full queue, the part that does not fit waits for the
 * next emit to that queue. An endless stream supplies one; the end of a turn needs these.
 */
final class Nudge {
  static final String STREAM = "nudge";
  static final List<Object> VALUES = List.of();
  static final Integer MESSAGE_ID = -1;
  static final long INTERVAL_NANOS = 5_000_000;

  private Nudge() {}
}
