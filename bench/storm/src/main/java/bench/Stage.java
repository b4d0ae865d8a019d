package bench;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** A bolt that pays for anchoring and acking only when the plan asks for them. */
abstract class Stage extends BaseRichBolt {
  /** The one field of every default stream. */
  static final String FIELD = "value";

  private static final long serialVersionUID = 1;

  final Plan plan;
  private transient OutputCollector collector;
  private int taskIndex;

  Stage(Plan plan) {
    this.plan = plan;
  }

  abstract void process(Tuple input);

  final void emit(Tuple anchor, Object value) {
    if (plan.acked()) {
      collector.emit(anchor, new Values(value));
    } else {
      collector.emit(new Values(value));
    }
  }

  final Tally tally() {
    return Turn.current().tally(taskIndex);
  }

  @Override
  public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector out) {
    collector = out;
    taskIndex = context.getThisTaskIndex();
  }

  @Override
  public void execute(Tuple input) {
    if (Nudge.STREAM.equals(input.getSourceStreamId())) {
      collector.emit(Nudge.STREAM, input, Nudge.VALUES);
    } else {
      process(input);
    }
    if (plan.acked()) {
      collector.ack(input);
    }
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields(FIELD));
    declarer.declareStream(Nudge.STREAM, new Fields());
  }
}
