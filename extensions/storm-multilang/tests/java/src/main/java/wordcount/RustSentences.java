package wordcount;

import java.util.Map;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;

/** Stands for the Rust spout. */
final class RustSentences extends ShellSpout implements IRichSpout {
  RustSentences() {
    super(WordCount.RUST_PROGRAM);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("number", "sentence"));
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Map.of();
  }
}
