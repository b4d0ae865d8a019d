package wordcount;

import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.topology.TopologyBuilder;

/** Submits a topology in which Java and Rust components feed each other. */
public final class WordCount {
  /** The program is in the jar's resources, and unpacking loses its permission to run. */
  static final String[] RUST_PROGRAM = {
    "sh", "-c", "chmod +x served-word-count && exec ./served-word-count"
  };

  private WordCount() {}

  /** Takes the journal's path, and the text for the Rust spout. */
  public static void main(String[] args) throws Exception {
    Journal journal = new Journal(args[0]);
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("sentences", new RustSentences(), 2);
    builder.setSpout("java", new JavaSentences(journal));
    builder.setBolt("split", new RustSplit(), 2).noneGrouping("sentences").noneGrouping("java");
    builder.setBolt("tally", new Tally(journal)).globalGrouping("split");

    Config config = new Config();
    config.put("word.count.text", args[1]);
    // Every failure is then one that a component asked for.
    config.setMessageTimeoutSecs(3600);
    config.put(Config.TOPOLOGY_TESTING_ALWAYS_TRY_SERIALIZE, true);
    StormSubmitter.submitTopology("word-count", config, builder.createTopology());
  }
}
