package bench.run;

import java.io.Serializable;

/** One run of one job. It is the twin of {@code Plan} in the Rust, which explains the fields. */
public record Plan(
    String job,
    long events,
    long keys,
    int parallelism,
    String folder,
    String file,
    long sample,
    Life life,
    Long pace,
    Long bufferTimeoutMs)
    implements Serializable {

  /** Which part of the job's life the run is. */
  public enum Life {
    WHOLE,
    UNTIL_KILLED,
    RESTARTED
  }
}
