package bench.run;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** The process that started this one. Each line to or from it is JSON. */
public final class Harness {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final BufferedReader PLANS =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

  private Harness() {}

  /** Returns null when there are no more. */
  public static Plan nextPlan() throws IOException {
    String line = PLANS.readLine();
    return line == null ? null : JSON.readValue(line, Plan.class);
  }

  /** Sends what the Rust reads as a {@code Reply}. */
  public static void tell(Object reply) {
    try {
      System.out.println(JSON.writeValueAsString(reply));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
