package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** The lines to count, kept off the heap, where they burden no collector and have a known size. */
final class Corpus {
  private static Corpus loaded;

  private final ByteBuffer text;
  private final int[] lineEnds;

  private Corpus(Path path) {
    try (FileChannel file = FileChannel.open(path)) {
      text = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
    } catch (IOException cause) {
      throw new UncheckedIOException("cannot map the corpus " + path, cause);
    }
    lineEnds = IntStream.range(0, text.limit()).filter(at -> text.get(at) == '\n').toArray();
  }

  /** Returns the worker's one copy. */
  static synchronized Corpus load(String path) {
    if (loaded == null) {
      loaded = new Corpus(Path.of(path));
    }
    return loaded;
  }

  static synchronized long loadedBytes() {
    return loaded == null ? 0 : loaded.text.limit() + (long) Integer.BYTES * loaded.lineEnds.length;
  }

  /** Returns a line, starting over after the last. */
  String line(int index) {
    int line = index % lineEnds.length;
    int start = line == 0 ? 0 : lineEnds[line - 1] + 1;
    byte[] bytes = new byte[lineEnds[line] - start];
    text.get(start, bytes);
    return new String(bytes, StandardCharsets.ISO_8859_1);
  }
}
