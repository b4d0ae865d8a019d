package bench.run;

import java.io.Serializable;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/** Adds in place, so that an event allocates nothing that outlives it. */
public final class Sum<T> implements AggregateFunction<T, long[], Long> {
  public static final TypeInformation<long[]> ACCUMULATOR =
      PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO;
  private static final long serialVersionUID = 1;

  private final Term<T> term;

  /** What an event adds. */
  public interface Term<T> extends Serializable {
    long of(T event);
  }

  public Sum(Term<T> term) {
    this.term = term;
  }

  @Override
  public long[] createAccumulator() {
    return new long[1];
  }

  @Override
  public long[] add(T event, long[] sum) {
    sum[0] += term.of(event);
    return sum;
  }

  @Override
  public Long getResult(long[] sum) {
    return sum[0];
  }

  @Override
  public long[] merge(long[] sum, long[] more) {
    sum[0] += more[0];
    return sum;
  }
}
