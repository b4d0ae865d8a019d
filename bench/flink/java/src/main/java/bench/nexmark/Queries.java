package bench.nexmark;

import bench.run.Plan;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Nexmark's queries, each in the form that examples/nexmark gives it. */
public final class Queries {
  private Queries() {}

  /** Adds the query that the plan names to {@code env}. */
  public static void define(StreamExecutionEnvironment env, Plan plan) {
    Events events = new Events(env, plan);
    switch (plan.job()) {
      case "q0" -> Transforms.prices(events, 1);
      case "q1" -> Transforms.prices(events, Transforms.EURO_THOUSANDTHS_PER_DOLLAR);
      case "q2" -> Transforms.selection(events);
      case "q3" -> LocalSellers.define(events);
      case "q4" -> Winners.meanByCategory(events);
      case "q5" -> HotAuctions.define(events);
      case "q7" -> Highest.bids(events);
      case "q8" -> Newcomers.define(events);
      case "q9" -> Winners.withAuctions(events);
      case "q11" -> Sessions.define(events);
      case "q15" -> Distinct.byDay(events);
      case "q16" -> Distinct.byChannel(events);
      case "q17" -> AuctionPrices.define(events, plan.sample());
      case "q18" -> LastBids.define(events, plan.sample());
      case "q19" -> TopBids.define(events, plan.sample());
      case "q20" -> ListedBids.define(events);
      default -> throw new IllegalArgumentException("there is no job " + plan.job());
    }
  }
}
