package bench.nexmark;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** q19: the ten highest bids for each auction. A new one gives a row for each rank it changes. */
public final class TopBids extends KeyedProcessFunction<Long, Bid, TopBids.Ranked> {
  private static final long serialVersionUID = 1;
  private static final int RANKS = 10;

  private transient ValueState<List<Bid>> state;

  /** A row. */
  public record Ranked(long rank, Bid bid) {}

  static void define(Events events, long sample) {
    Rows.upsert(
        events
            .untimed(Bid.class, Events.bids(bid -> bid))
            .keyBy(bid -> bid.auction, Types.LONG)
            .process(new TopBids())
            .filter(row -> row.bid.auction % sample == 0),
        (hash, row) -> hash.and(row.bid.auction).and(row.rank),
        (hash, row) -> row.bid.addDetailsTo(hash.and(row.bid.bidder)));
  }

  @Override
  public void open(OpenContext context) {
    TypeInformation<List<Bid>> type = Types.LIST(Types.POJO(Bid.class));
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("top", type));
  }

  @Override
  public void processElement(Bid bid, Context context, Collector<Ranked> out) throws Exception {
    List<Bid> top = state.value();
    if (top == null) {
      top = new ArrayList<>();
      state.update(top);
    }
    int place = top.size();
    while (place > 0 && outranks(bid, top.get(place - 1))) {
      place--;
    }
    if (place == RANKS) {
      return;
    }
    if (top.size() == RANKS) {
      top.remove(RANKS - 1);
    }
    top.add(place, bid);
    for (; place < top.size(); place++) {
      out.collect(new Ranked(place + 1, top.get(place)));
    }
  }

  private static boolean outranks(Bid bid, Bid other) {
    int order = Long.compare(other.price, bid.price);
    order = order != 0 ? order : Long.compare(bid.at, other.at);
    order = order != 0 ? order : Long.compare(bid.bidder, other.bidder);
    return (order != 0 ? order : bid.compareTexts(other)) < 0;
  }
}
