package bench.nexmark;

import bench.run.InputSource;
import bench.run.Plan;
import java.io.Serializable;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Where every query begins. Its decoder reads whole events, and then filters and projects them in
 * the source, which saves Flink a call through its chain of operators.
 */
record Events(StreamExecutionEnvironment env, Plan plan) {
  <T> DataStream<T> untimed(Class<T> type, EventFile.Decoder<T> decoder) {
    return read(type, new EventFile<>(plan, false, decoder));
  }

  <T> DataStream<T> timed(Class<T> type, EventFile.Decoder<T> decoder) {
    return read(type, new EventFile<>(plan, true, decoder));
  }

  /** What a query keeps of a bid, or null. */
  interface Projection<T> extends Serializable {
    T of(Bid bid);
  }

  static <T> EventFile.Decoder<T> bids(Projection<T> projection) {
    return (kind, block) -> kind == Bid.KIND ? projection.of(Bid.read(block)) : null;
  }

  private <T> DataStream<T> read(Class<T> type, EventFile<T> file) {
    InputSource<T> source = new InputSource<>(file, plan);
    return env.fromSource(
        source, WatermarkStrategy.noWatermarks(), "events", TypeInformation.of(type));
  }
}
