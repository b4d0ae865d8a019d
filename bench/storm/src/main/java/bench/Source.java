package bench;

import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A spout whose tasks take it in turns to emit the input of the current {@link Turn}. */
abstract class Source extends BaseRichSpout {
  private static final long serialVersionUID = 1;

  final Plan plan;
  private transient SpoutOutputCollector collector;
  private transient Turn turn;
  private int taskIndex;
  private int next;
  private long lastNudgeNanos;

  Source(Plan plan) {
    this.plan = plan;
  }

  abstract Object value(int index);

  @Override
  public void open(Map<String, Object> config, TopologyContext context, SpoutOutputCollector out) {
    collector = out;
    taskIndex = context.getThisTaskIndex();
  }

  @Override
  public void nextTuple() {
    if (turn != Turn.current()) {
      turn = Turn.current();
      next = taskIndex;
    }
    if (next >= turn.request.input()) {
      nudge();
    } else if (turn.isDue(next)) {
      collector.emit(new Values(value(next)), plan.acked() ? Integer.valueOf(next) : null);
      next += plan.tasks();
    }
  }

  @Override
  public void ack(Object index) {
    if (!Nudge.MESSAGE_ID.equals(index)) {
      turn.recordAck(taskIndex, (Integer) index);
    }
  }

  @Override
  public void fail(Object index) {
    throw new IllegalStateException("tuple " + index + " failed, which voids the measurement");
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields(Stage.FIELD));
    declarer.declareStream(Nudge.STREAM, new Fields());
  }

  private void nudge() {
    long now = System.nanoTime();
    if (turn.isRunning() && now - lastNudgeNanos > Nudge.INTERVAL_NANOS) {
      lastNudgeNanos = now;
      collector.emit(Nudge.STREAM, Nudge.VALUES, plan.acked() ? Nudge.MESSAGE_ID : null);
    }
  }
}
