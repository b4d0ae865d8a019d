package wordcount;

import java.util.HashSet;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.FailedException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;

/** Records each word, but fails the word "flaky" the first time that a sentence brings it. */
final class Tally extends BaseBasicBolt {
  private final Journal journal;
  private final HashSet<Object> failed = new HashSet<>();

  Tally(Journal journal) {
    this.journal = journal;
  }

  @Override
  public void execute(Tuple input, BasicOutputCollector collector) {
    String word = input.getStringByField("word");
    Object number = input.getValueByField("number");
    if (word.equals("flaky") && failed.add(number)) {
      throw new FailedException();
    }
    journal.record("word " + number + " " + word);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
