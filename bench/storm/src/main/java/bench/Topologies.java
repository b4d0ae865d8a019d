package bench;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.policy.WaitStrategyPark;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** Turns a plan into Storm's graph and settings. */
final class Topologies {
  private static final String PARK = WaitStrategyPark.class.getName();
  private static final int TRANSFER_BUFFER = 32_768;

  private Topologies() {}

  static StormTopology build(Plan plan) {
    TopologyBuilder builder = new TopologyBuilder();
    builder.addWorkerHook(new DriverLink(plan));
    switch (plan.shape()) {
      case "word-count" -> {
        builder.setSpout("lines", new WordCount.Lines(plan), plan.tasks());
        addStage(builder, "split", new WordCount.Split(plan), "lines").shuffleGrouping("lines");
        addStage(builder, "count", new WordCount.Count(plan), "split")
            .fieldsGrouping("split", new Fields(Stage.FIELD));
      }
      case "pipeline" -> {
        builder.setSpout("numbers", new Pipeline.Numbers(plan), plan.tasks());
        addStage(builder, "increment", new Pipeline.Increment(plan), "numbers")
            .shuffleGrouping("numbers");
        addStage(builder, "sum", new Pipeline.Sum(plan), "increment").shuffleGrouping("increment");
      }
      case "fan-out" -> {
        builder.setSpout("payloads", new FanOut.Payloads(plan), plan.tasks());
        addStage(builder, "weigh", new FanOut.Weigh(plan), "payloads").allGrouping("payloads");
      }
      default -> throw new IllegalArgumentException("no topology has the shape " + plan.shape());
    }
    return builder.createTopology();
  }

  static Config config(Plan plan) {
    Map<String, Integer> tuning = plan.tuning();
    Config config = new Config();
    config.setNumWorkers(plan.workers());
    config.setNumAckers(plan.acked() ? tuning.get("ackers") : 0);
    config.put(Config.TOPOLOGY_MAX_SPOUT_PENDING, tuning.get("pending"));
    config.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, tuning.get("batch"));
    if (tuning.containsKey("transfer_batch")) {
      config.put(Config.TOPOLOGY_TRANSFER_BATCH_SIZE, tuning.get("transfer_batch"));
      config.put(Config.TOPOLOGY_TRANSFER_BUFFER_SIZE, TRANSFER_BUFFER);
    }
    if (tuning.containsKey("queue")) {
      config.put(Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, tuning.get("queue"));
    }
    if (tuning.containsKey("park_micros")) {
      neverSleep(config, tuning.get("park_micros"));
    }
    if (tuning.containsKey("spout_park_micros")) {
      // A spout at its pending limit waits this long, and may leave the bolts idle meanwhile.
      parkSpouts(config, tuning.get("spout_park_micros"));
    }

    // Both cost time on every tuple. With several workers, load awareness keeps shuffles local.
    config.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, plan.workers() == 1);
    config.setStatsSampleRate(0.0005);
    // The ticks missed while the worker was frozen must not expire the next turn's tuples.
    config.setMessageTimeoutSecs(3600);
    return config;
  }

  private static BoltDeclarer addStage(
      TopologyBuilder builder, String name, Stage stage, String upstream) {
    return builder.setBolt(name, stage, stage.plan.tasks()).allGrouping(upstream, Nudge.STREAM);
  }

  private static void parkSpouts(Config config, int parkMicros) {
    config.put(Config.TOPOLOGY_SPOUT_WAIT_STRATEGY, PARK);
    config.put(Config.TOPOLOGY_SPOUT_WAIT_PARK_MICROSEC, parkMicros);
  }

  /** Replaces the default strategies' 1 ms sleeps with a short park, or with a busy spin at 0. */
  private static void neverSleep(Config config, int parkMicros) {
    parkSpouts(config, parkMicros);
    config.put(Config.TOPOLOGY_BOLT_WAIT_STRATEGY, PARK);
    config.put(Config.TOPOLOGY_BOLT_WAIT_PARK_MICROSEC, parkMicros);
    config.put(Config.TOPOLOGY_BACKPRESSURE_WAIT_STRATEGY, PARK);
    config.put(Config.TOPOLOGY_BACKPRESSURE_WAIT_PARK_MICROSEC, parkMicros);
  }
}
