package wordcount;

import java.util.Map;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;

/** Stands for the Rust bolt, and declares its fields in another order than Rust does. */
final class RustSplit extends ShellBolt implements IRichBolt {
  RustSplit() {
    super(WordCount.RUST_PROGRAM);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("number", "word"));
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return Map.of("topology.tick.tuple.freq.secs", 1);
  }
}
