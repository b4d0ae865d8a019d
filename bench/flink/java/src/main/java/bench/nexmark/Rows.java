package bench.nexmark;

import bench.run.DigestSink;
import it.unimi.dsi.fastutil.longs.Long2LongOpenHashMap;
import java.io.Serializable;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Where every query ends. Each row of its answer adds its hash and 1 to the digest. */
final class Rows {
  private Rows() {}

  interface Columns<T> extends Serializable {
    void addTo(Hash hash, T row);
  }

  static <T> void append(DataStream<T> rows, Columns<T> columns) {
    rows.sinkTo(
        new DigestSink<>(
            row -> {
              Hash hash = new Hash();
              columns.addTo(hash, row);
              return hash.value() + 1;
            }));
  }

  /** A row replaces the last one with its key. Each task gets a copy of the map. */
  static <T> void upsert(DataStream<T> rows, Columns<T> key, Columns<T> rest) {
    Long2LongOpenHashMap weights = new Long2LongOpenHashMap();
    rows.sinkTo(
        new DigestSink<>(
            row -> {
              Hash hash = new Hash();
              key.addTo(hash, row);
              long keyHash = hash.value();
              rest.addTo(hash, row);
              long weight = hash.value() + 1;
              return weight - weights.put(keyHash, weight);
            }));
  }
}
