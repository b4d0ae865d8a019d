package bench;

import java.util.Arrays;
import org.apache.storm.tuple.Tuple;

/** Every payload goes to every task of the sink. */
final class FanOut {
  private static final int PAYLOAD_BYTES = 1024;

  private FanOut() {}

  static final class Payloads extends Source {
    private static final long serialVersionUID = 1;

    Payloads(Plan plan) {
      super(plan);
    }

    @Override
    Object value(int index) {
      byte[] payload = new byte[PAYLOAD_BYTES];
      Arrays.fill(payload, (byte) index);
      return payload;
    }
  }

  static final class Weigh extends Stage {
    private static final long serialVersionUID = 1;

    Weigh(Plan plan) {
      super(plan);
    }

    @Override
    void process(Tuple input) {
      byte[] payload = input.getBinary(0);
      Tally tally = tally();
      tally.sum.add(payload.length + Byte.toUnsignedInt(payload[payload.length - 1]));
      tally.delivered.add(1);
    }
  }
}
