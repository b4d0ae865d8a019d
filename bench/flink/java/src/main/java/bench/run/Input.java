package bench.run;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.api.connector.source.SourceOutput;

/** A job's events, of which each task of the source reads a share. */
public interface Input<T> extends Serializable {
  /** Goes to a position in one share. The first position is 0. */
  Cursor<T> open(int share, long position) throws IOException;

  /** A place in a share. */
  interface Cursor<T> {
    /** Emits the next few hundred events, or returns false if there are none. */
    boolean emitBatch(SourceOutput<T> output) throws IOException;

    long position();

    default void close() throws IOException {}
  }
}
