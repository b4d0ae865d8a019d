package bench;

import bench.nexmark.Queries;
import bench.run.Cluster;
import bench.run.Harness;
import bench.run.Plan;
import bench.sums.RunningSum;
import bench.sums.Windows;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs the harness's plans one after another, so that all but the first find the JIT warm. */
public final class Main {
  private Main() {}

  /** Ends when the standard input does, or when a job fails. */
  public static void main(String[] args) {
    try {
      Cluster cluster = new Cluster();
      for (Plan plan = Harness.nextPlan(); plan != null; plan = Harness.nextPlan()) {
        cluster.run(plan, Main::define);
      }
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private static void define(StreamExecutionEnvironment env, Plan plan) {
    switch (plan.job()) {
      case "sum" -> RunningSum.define(env, plan);
      case "tumbling" -> Windows.tumbling(env, plan);
      case "sliding" -> Windows.sliding(env, plan);
      case "panes" -> Windows.slidingByPanes(env, plan);
      case "sessions" -> Windows.sessions(env, plan);
      case "brief" -> Windows.brief(env, plan);
      default -> Queries.define(env, plan);
    }
  }
}
