package bench;

import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;

/** Lines are split into words, and each word travels to the task that counts it. */
final class WordCount {
  private WordCount() {}

  static final class Lines extends Source {
    private static final long serialVersionUID = 1;

    private transient Corpus corpus;

    Lines(Plan plan) {
      super(plan);
    }

    @Override
    public void open(
        Map<String, Object> config, TopologyContext context, SpoutOutputCollector out) {
      super.open(config, context, out);
      corpus = Corpus.load(plan.corpus());
    }

    @Override
    Object value(int index) {
      return corpus.line(index);
    }
  }

  static final class Split extends Stage {
    private static final long serialVersionUID = 1;

    Split(Plan plan) {
      super(plan);
    }

    @Override
    void process(Tuple input) {
      // A one-character pattern takes a fast path that uses no regular expression.
      for (String word : input.getString(0).split(" ")) {
        emit(input, word);
      }
    }
  }

  static final class Count extends Stage {
    private static final long serialVersionUID = 1;

    Count(Plan plan) {
      super(plan);
    }

    @Override
    void process(Tuple input) {
      Tally tally = tally();
      tally.wordCounts.computeIfAbsent(input.getString(0), word -> new long[1])[0]++;
      tally.delivered.add(1);
    }
  }
}
