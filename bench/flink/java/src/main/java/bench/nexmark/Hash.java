package bench.nexmark;

/** The hash of a row's columns, as in examples/nexmark. */
final class Hash {
  private long value = 1;

  long value() {
    return value;
  }

  Hash and(long number) {
    value = (value ^ number) * 0x9e3779b97f4a7c15L;
    value ^= value >>> 32;
    return this;
  }

  Hash and(long[] numbers) {
    for (long number : numbers) {
      and(number);
    }
    return this;
  }

  /** Takes the length, the first character and the last four. */
  Hash and(String text) {
    int length = text.length();
    long number = length == 0 ? 0 : (long) length << 8 | text.charAt(0);
    for (int at = Math.max(0, length - 4); at < length; at++) {
      number = number << 8 | text.charAt(at);
    }
    return and(number);
  }
}
