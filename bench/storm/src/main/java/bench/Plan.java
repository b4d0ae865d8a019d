package bench;

import java.io.Serializable;
import java.util.Map;

/**
 * A topology that the benchmark driver wants.
 *
 * @param shape "word-count", "pipeline" or "fan-out"
 * @param tasks the number of tasks, each with its own executor, in every stage
 * @param workers the number of worker processes; several need acking, to tell when a turn is over
 * @param tuning the knobs that the driver sweeps
 * @param corpus the file of lines to count
 * @param socket where the worker reports to the driver
 */
record Plan(
    String shape,
    boolean acked,
    int tasks,
    int workers,
    Map<String, Integer> tuning,
    String corpus,
    String socket)
    implements Serializable {}
