package bench;

import org.apache.storm.tuple.Tuple;

/** Integers pass through two bolts that do next to nothing, so only Storm's own work shows. */
final class Pipeline {
  private Pipeline() {}

  static final class Numbers extends Source {
    private static final long serialVersionUID = 1;

    Numbers(Plan plan) {
      super(plan);
    }

    @Override
    Object value(int index) {
      return (long) index;
    }
  }

  static final class Increment extends Stage {
    private static final long serialVersionUID = 1;

    Increment(Plan plan) {
      super(plan);
    }

    @Override
    void process(Tuple input) {
      emit(input, input.getLong(0) + 1);
    }
  }

  static final class Sum extends Stage {
    private static final long serialVersionUID = 1;

    Sum(Plan plan) {
      super(plan);
    }

    @Override
    void process(Tuple input) {
      Tally tally = tally();
      tally.sum.add(input.getLong(0));
      tally.delivered.add(1);
    }
  }
}
