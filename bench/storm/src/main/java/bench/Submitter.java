package bench;

import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.KillOptions;
import org.apache.storm.thrift.TException;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** Submits and kills topologies on JSON orders from standard input, so that one JVM serves all. */
public final class Submitter {
  /** Submits the plan under the name or, when there is no plan, kills the named topology. */
  record Order(String name, Plan plan) {}

  private Submitter() {}

  /** Obeys orders until the input ends. */
  public static void main(String[] args) throws Exception {
    try (MappingIterator<Order> orders =
        new ObjectMapper().readerFor(Order.class).readValues(System.in)) {
      while (orders.hasNextValue()) {
        Order order = orders.nextValue();
        if (order.plan() == null) {
          kill(order.name());
        } else {
          StormSubmitter.submitTopology(
              order.name(), Topologies.config(order.plan()), Topologies.build(order.plan()));
        }
      }
    }
  }

  private static void kill(String name) throws TException {
    KillOptions atOnce = new KillOptions();
    atOnce.set_wait_secs(0);
    try (NimbusClient nimbus = NimbusClient.Builder.withConf(Utils.readStormConfig()).build()) {
      nimbus.getClient().killTopologyWithOpts(name, atOnce);
    }
  }
}
