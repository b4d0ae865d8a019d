package bench.run;

import java.io.Serializable;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** Adds up a number for each result. It is chained to the operator before it. */
public final class DigestSink<T> implements Sink<T> {
  private static final long serialVersionUID = 1;

  private final Weight<T> weight;

  /** A result's part of the digest. */
  public interface Weight<T> extends Serializable {
    long of(T result);
  }

  public DigestSink(Weight<T> weight) {
    this.weight = weight;
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    Tally.current().taskIsReady();
    return new SinkWriter<>() {
      private long digest;

      @Override
      public void write(T result, Context context) {
        digest += weight.of(result);
      }

      @Override
      public void flush(boolean inputHasEnded) {
        if (inputHasEnded) {
          Tally.current().inputHasEnded();
          Tally.current().addToDigest(digest);
        }
      }

      @Override
      public void close() {}
    };
  }
}
