package bench.nexmark;

import bench.run.Input;
import bench.run.Plan;
import java.io.IOException;
import java.io.Serializable;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.SourceOutput;

/** The file of events, whose blocks the tasks take in turn. */
record EventFile<T>(Plan plan, boolean hasTime, Decoder<T> decoder) implements Input<T> {
  private static final long DISORDER_MILLIS = 4_000;

  /** Of event time, which is 10,000 events. */
  private static final long WATERMARK_STEP_MILLIS = 1_000;

  /** Returns null for an event that the query has no use for. */
  interface Decoder<T> extends Serializable {
    T decode(int kind, Block block);
  }

  @Override
  public Cursor<T> open(int share, long position) throws IOException {
    FileChannel file = FileChannel.open(Path.of(plan.file()));
    return new Cursor<>() {
      private final Block block = new Block();
      private long turns = position;
      private long watermark;

      @Override
      public boolean emitBatch(SourceOutput<T> output) throws IOException {
        if (!block.load(file, turns * plan.parallelism() + share)) {
          return false;
        }
        turns++;
        while (block.hasEvent()) {
          T event = decoder.decode(block.nextKind(), block);
          if (event != null && hasTime) {
            output.collect(event, block.lastTime());
          } else if (event != null) {
            output.collect(event);
          }
        }
        long complete = block.lastTime() - DISORDER_MILLIS - 1;
        if (hasTime && complete >= watermark + WATERMARK_STEP_MILLIS) {
          watermark = complete;
          output.emitWatermark(new Watermark(watermark));
        }
        return true;
      }

      @Override
      public long position() {
        return turns;
      }

      @Override
      public void close() throws IOException {
        file.close();
      }
    };
  }
}
