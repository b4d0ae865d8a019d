package bench.nexmark;

import java.time.Duration;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Aggregates a stretch of event time before a shuffle. It needs no state, since it hands over what
 * it has before each barrier.
 */
abstract class Combiner<I, O> extends AbstractStreamOperator<O>
    implements OneInputStreamOperator<I, O> {
  private static final long serialVersionUID = 1;

  private final long stretchMillis;
  private long start;

  Combiner(Duration stretch) {
    stretchMillis = stretch.toMillis();
  }

  abstract void add(I value);

  /** Calls {@link #emit} with all that it holds, and forgets it. */
  abstract void flush();

  final void emit(O part) {
    output.collect(new StreamRecord<>(part, start));
  }

  @Override
  public final void processElement(StreamRecord<I> record) {
    long time = record.getTimestamp();
    if (time < start || time >= start + stretchMillis) {
      flush();
      start = time - time % stretchMillis;
    }
    add(record.getValue());
  }

  @Override
  public final void processWatermark(Watermark watermark) throws Exception {
    if (watermark.getTimestamp() >= start + stretchMillis - 1) {
      flush();
    }
    super.processWatermark(watermark);
  }

  @Override
  public final void prepareSnapshotPreBarrier(long checkpoint) {
    flush();
  }
}
