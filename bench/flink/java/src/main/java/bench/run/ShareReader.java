package bench.run;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;

/** Reads one share on the task's own thread, a batch to each poll. */
final class ShareReader<T> implements SourceReader<T, NumberSequenceSplit> {
  private static final long NONE = Long.MAX_VALUE;

  private final Input<T> input;
  private final Plan plan;
  private final SourceReaderContext context;
  private final CompletableFuture<Void> assigned = new CompletableFuture<>();
  private int share;
  private Input.Cursor<T> cursor;
  private boolean isExhausted;
  private long firstCheckpointOfAll = NONE;
  private boolean isSaved;

  ShareReader(Input<T> input, Plan plan, SourceReaderContext context) {
    this.input = input;
    this.plan = plan;
    this.context = context;
  }

  static NumberSequenceSplit split(int share, long position) {
    return new NumberSequenceSplit(Integer.toString(share), position, Long.MAX_VALUE);
  }

  @Override
  public void start() {
    if (cursor == null) {
      context.sendSplitRequest();
    }
  }

  @Override
  public void addSplits(List<NumberSequenceSplit> splits) {
    if (plan.life() == Plan.Life.RESTARTED && splits.get(0).from() == 0) {
      throw new IllegalStateException("the restart began from nothing");
    }
    share = Integer.parseInt(splits.get(0).splitId());
    try {
      cursor = input.open(share, splits.get(0).from());
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    assigned.complete(null);
    Tally.current().taskIsReady();
  }

  @Override
  public InputStatus pollNext(ReaderOutput<T> output) throws IOException {
    if (cursor == null) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    if (cursor.emitBatch(output)) {
      return InputStatus.MORE_AVAILABLE;
    }
    isExhausted = true;
    boolean waits = plan.life() == Plan.Life.UNTIL_KILLED;
    return waits ? InputStatus.NOTHING_AVAILABLE : InputStatus.END_OF_INPUT;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return isExhausted ? new CompletableFuture<>() : assigned;
  }

  @Override
  public List<NumberSequenceSplit> snapshotState(long checkpoint) {
    Tally.current().checkpointHasBegun(checkpoint);
    if (isExhausted) {
      firstCheckpointOfAll = Math.min(firstCheckpointOfAll, checkpoint);
    }
    return cursor == null ? List.of() : List.of(split(share, cursor.position()));
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    Tally.current().checkpointIsComplete(checkpoint);
    if (plan.life() == Plan.Life.UNTIL_KILLED && checkpoint >= firstCheckpointOfAll && !isSaved) {
      isSaved = true;
      Tally.current().shareIsSaved();
    }
  }

  @Override
  public void notifyNoMoreSplits() {
    throw new IllegalStateException("a task of the source got no share");
  }

  @Override
  public void close() throws IOException {
    if (cursor != null) {
      cursor.close();
    }
  }
}
