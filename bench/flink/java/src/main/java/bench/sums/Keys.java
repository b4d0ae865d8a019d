package bench.sums;

/** The twins of {@code key_of} and {@code weigh} in bench/state. */
final class Keys {
  private Keys() {}

  static long of(long number, long keys) {
    long mixed = (number ^ number >>> 17) * 0x9e3779b97f4a7c15L;
    mixed = (mixed ^ mixed >>> 32) * 0xd6e8feb86659fd93L;
    // The high half of the product, with both taken as unsigned.
    return Math.multiplyHigh(mixed, keys) + (mixed >> 63 & keys) + (keys >> 63 & mixed);
  }

  static long weigh(long key, long sum) {
    return (of(key, -1) | 1) * sum;
  }
}
