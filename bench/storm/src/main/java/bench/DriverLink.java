package bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.task.WorkerUserContext;

/** Runs the turns that the driver asks for. A Unix socket reaches out of the network namespace. */
final class DriverLink extends BaseWorkerHook {
  private static final long serialVersionUID = 1;

  private final Plan plan;

  DriverLink(Plan plan) {
    this.plan = plan;
  }

  @Override
  public void start(Map<String, Object> config, WorkerUserContext context) {
    String spout = context.getRawTopology().get_spouts().keySet().stream()
        .filter(name -> !name.startsWith("__")).findFirst().orElseThrow();
    List<Integer> spoutTasks = context.getComponentTasks(spout);
    List<Integer> indicesHere = context.getThisWorkerTasks().stream()
        .filter(spoutTasks::contains).map(spoutTasks::indexOf).toList();
    Thread thread = new Thread(() -> serve(indicesHere), "driver-link");
    thread.setDaemon(true);
    thread.start();
  }

  private static void reply(Writer replies, String line) throws IOException {
    replies.write(line + "\n");
    replies.flush();
  }

  private void serve(List<Integer> spoutIndices) {
    ObjectMapper json = new ObjectMapper();
    try (SocketChannel driver = SocketChannel.open(UnixDomainSocketAddress.of(plan.socket()));
        BufferedReader requests =
            new BufferedReader(Channels.newReader(driver, StandardCharsets.UTF_8));
        Writer replies = Channels.newWriter(driver, StandardCharsets.UTF_8)) {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        Turn turn = new Turn(json.readValue(line, Turn.Request.class), plan.tasks());
        turn.prepare();
        reply(replies, "ready");
        requests.readLine();
        turn.run(plan, spoutIndices);
        reply(replies, "done");
        requests.readLine();
        reply(replies, json.writeValueAsString(turn.report()));
      }
    } catch (IOException | InterruptedException cause) {
      throw new IllegalStateException("lost the benchmark driver at " + plan.socket(), cause);
    }
  }
}
