package bench.nexmark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;

/** One block of the file of events, in a buffer that is used again for the next. */
final class Block {
  private static final int BYTES = 65_536;

  private final ByteBuffer bytes = ByteBuffer.allocate(BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private int eventsLeft;
  private int nextEvent;
  private long lastTime;

  /** Returns false if the file has ended. */
  boolean load(FileChannel file, long index) throws IOException {
    for (bytes.clear(); bytes.hasRemaining(); ) {
      if (file.read(bytes, index * BYTES + bytes.position()) < 0) {
        return false;
      }
    }
    eventsLeft = bytes.getInt(0);
    nextEvent = Integer.BYTES;
    return true;
  }

  boolean hasEvent() {
    return eventsLeft > 0;
  }

  /** Goes to the next event's first field, and returns its kind. */
  int nextKind() {
    int kind = bytes.position(nextEvent).get();
    int length = Short.toUnsignedInt(bytes.getShort());
    nextEvent = bytes.position() + length;
    eventsLeft--;
    return kind;
  }

  long number() {
    return bytes.getLong();
  }

  long time() {
    lastTime = number();
    return lastTime;
  }

  long lastTime() {
    return lastTime;
  }

  String text() {
    int length = Short.toUnsignedInt(bytes.getShort());
    int start = bytes.position();
    bytes.position(start + length);
    return new String(bytes.array(), start, length, StandardCharsets.UTF_8);
  }
}
