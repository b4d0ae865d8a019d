package bench.sums;

import bench.run.Harness;
import bench.run.Plan;
import bench.run.Sum;
import bench.run.Tally;
import java.util.Iterator;
import java.util.stream.Stream;
import org.apache.flink.api.common.state.AggregatingState;
import org.apache.flink.api.common.state.AggregatingStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Keeps each key's sum, with one look-up for an event. It emits nothing, as ours does not. */
public final class RunningSum extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<Event, Void>, BoundedOneInput {
  private static final long serialVersionUID = 1;
  private static final String STATE = "sum";

  private boolean owesFirstResult;
  private transient AggregatingState<Event, Long> sum;

  private RunningSum(Plan plan) {
    owesFirstResult = plan.life() == Plan.Life.RESTARTED;
  }

  /** Adds the job to {@code env}. */
  public static void define(StreamExecutionEnvironment env, Plan plan) {
    Events events = new Events(plan, Events.Time.NONE);
    events.byKey(env).transform("sum", Types.VOID, new RunningSum(plan));
  }

  @Override
  public void open() throws Exception {
    Sum<Event> values = new Sum<>(event -> event.value);
    sum = getPartitionedState(new AggregatingStateDescriptor<>(STATE, values, Sum.ACCUMULATOR));
    Tally.current().taskIsReady();
  }

  @Override
  public void processElement(StreamRecord<Event> event) throws Exception {
    sum.add(event.getValue());
    if (owesFirstResult) {
      owesFirstResult = false;
      Harness.tell("first_result");
    }
  }

  /** Going through the keys is slow in Flink and only serves the check, so it is not timed. */
  @Override
  public void endInput() throws Exception {
    Tally.current().inputHasEnded();
    long digest = 0;
    KeyedStateBackend<Long> backend = getKeyedStateBackend();
    try (Stream<Long> keys = backend.getKeys(STATE, VoidNamespace.get())) {
      for (Iterator<Long> rest = keys.iterator(); rest.hasNext(); ) {
        Long key = rest.next();
        setCurrentKey(key);
        digest += Keys.weigh(key, sum.get());
      }
    }
    Tally.current().addToDigest(digest);
  }
}
