package wordcount;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The file in which the test reads what has happened. */
record Journal(String path) implements Serializable {
  void record(String event) {
    try {
      Files.writeString(Path.of(path), event + "\n", StandardOpenOption.APPEND);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
