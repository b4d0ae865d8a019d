package bench.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Flink in this JVM, and all its settings. */
public final class Cluster {
  private static final int SLOTS = 2;

  private static final Map<String, String> CLUSTER_SETTINGS =
      Map.of(
          // These buffers are resident from the start, and no job here can use more.
          "taskmanager.memory.network.min", "16mb",
          "taskmanager.memory.network.max", "16mb",
          // The harness freezes this process while another engine has its turn.
          "heartbeat.timeout", "1h");

  private static final Map<String, String> JOB_SETTINGS =
      Map.of(
          "state.backend.type", "hashmap",
          "pipeline.object-reuse", "true",
          "pipeline.generic-types", "false",
          "execution.checkpointing.interval", "1s",
          "execution.checkpointing.storage", "filesystem",
          "execution.checkpointing.write-buffer-size", "262144",
          "restart-strategy.type", "none");

  private final MiniCluster flink;

  /** Returns once it can take a job. */
  public Cluster() throws Exception {
    flink =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(Configuration.fromMap(CLUSTER_SETTINGS))
                .setNumSlotsPerTaskManager(SLOTS)
                .build());
    flink.start();
  }

  /** Runs a job to its end, and tells the harness the outcome. */
  public void run(Plan plan, BiConsumer<StreamExecutionEnvironment, Plan> job) throws Exception {
    StreamExecutionEnvironment env = new StreamExecutionEnvironment(settings(plan));
    job.accept(env, plan);
    JobGraph graph = env.getStreamGraph().getJobGraph();
    if (plan.life() == Plan.Life.RESTARTED) {
      graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(lastCheckpoint(plan)));
    }
    Tally.reset(plan);
    flink.executeJobBlocking(graph);
    // The next run does not pay for this one's garbage.
    System.gc();
    Harness.tell(Map.of("done", Tally.current().outcome()));
  }

  private static Configuration settings(Plan plan) {
    Map<String, String> settings = new HashMap<>(JOB_SETTINGS);
    settings.put("parallelism.default", Integer.toString(plan.parallelism()));
    settings.put("execution.checkpointing.dir", "file://" + plan.folder());
    if (plan.bufferTimeoutMs() != null) {
      settings.put("execution.buffer-timeout.interval", plan.bufferTimeoutMs() + "ms");
    }
    return Configuration.fromMap(settings);
  }

  private static String lastCheckpoint(Plan plan) throws IOException {
    try (Stream<Path> files = Files.walk(Path.of(plan.folder()))) {
      return files
          .filter(file -> file.endsWith("_metadata"))
          .map(Path::getParent)
          .max(Comparator.comparingLong(Cluster::checkpointNumber))
          .orElseThrow(() -> new IOException(plan.folder() + " has no complete checkpoint"))
          .toString();
    }
  }

  private static long checkpointNumber(Path folder) {
    return Long.parseLong(folder.getFileName().toString().substring("chk-".length()));
  }
}
