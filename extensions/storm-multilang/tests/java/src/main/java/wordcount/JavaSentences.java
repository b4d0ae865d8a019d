package wordcount;

import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Emits a good sentence, one that Rust refuses and one that Java does, and records their fates. */
final class JavaSentences extends BaseRichSpout {
  private static final List<String> SENTENCES = List.of("größer / 語", "a\0b", "flaky");
  private static final int FIRST_NUMBER = 1000;

  private final Journal journal;
  private transient SpoutOutputCollector collector;
  private int emitted;

  JavaSentences(Journal journal) {
    this.journal = journal;
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
    collector = out;
  }

  @Override
  public void nextTuple() {
    if (emitted < SENTENCES.size()) {
      int number = FIRST_NUMBER + emitted;
      collector.emit(new Values(SENTENCES.get(emitted++), "unused by Rust", number), number);
    }
  }

  @Override
  public void ack(Object number) {
    journal.record("acked " + number);
  }

  @Override
  public void fail(Object number) {
    journal.record("failed " + number);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("sentence", "author", "number"));
  }
}
