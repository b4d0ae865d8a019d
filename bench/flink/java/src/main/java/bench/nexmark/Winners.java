package bench.nexmark;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** q4 and q9: gives each auction that has a winner, when it expires. */
public final class Winners extends KeyedProcessFunction<Long, Move, Winners.Bidding> {
  private static final long serialVersionUID = 1;

  private transient ValueState<Bidding> state;

  /** An auction with its best bid so far, or else the bids that have come before it. */
  public static final class Bidding {
    public Move opening;
    public Move best;
    public List<Move> early;

    void consider(Move bid) {
      boolean isValid = opening.at <= bid.at && bid.at <= opening.lot.expires;
      if (isValid && (best == null || bid.beats(best))) {
        best = bid;
      }
    }
  }

  /** The winning prices of a category. */
  public static final class Total {
    public long category;
    public long sum;
    public long count;

    static Total of(Bidding won) {
      Total total = new Total();
      total.category = won.opening.lot.category;
      total.sum = won.best.price;
      total.count = 1;
      return total;
    }

    Total add(Total more) {
      sum += more.sum;
      count += more.count;
      return this;
    }
  }

  static void meanByCategory(Events events) {
    Rows.upsert(
        of(events, false).map(Total::of).keyBy(it -> it.category, Types.LONG).reduce(Total::add),
        (hash, total) -> hash.and(total.category),
        (hash, total) -> hash.and(total.sum / total.count));
  }

  static void withAuctions(Events events) {
    Rows.append(
        of(events, true),
        (hash, won) -> {
          Move bid = won.best;
          won.opening.lot.whole.addTo(hash);
          hash.and(bid.details.bidder).and(bid.price).and(bid.at).and(bid.details.extra);
        });
  }

  private static DataStream<Bidding> of(Events events, boolean isDetailed) {
    DataStream<Move> moves = events.timed(Move.class, Move.decoder(isDetailed));
    return moves.keyBy(move -> move.auction, Types.LONG).process(new Winners());
  }

  @Override
  public void open(OpenContext context) {
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("bidding", Bidding.class));
  }

  @Override
  public void processElement(Move move, Context context, Collector<Bidding> out) throws Exception {
    Bidding bidding = state.value();
    if (bidding == null) {
      bidding = new Bidding();
      state.update(bidding);
    }
    if (move.lot != null) {
      bidding.opening = move;
      if (bidding.early != null) {
        bidding.early.forEach(bidding::consider);
        bidding.early = null;
      }
      context.timerService().registerEventTimeTimer(move.lot.expires);
    } else if (bidding.opening != null) {
      bidding.consider(move);
    } else {
      if (bidding.early == null) {
        bidding.early = new ArrayList<>();
        context.timerService().registerEventTimeTimer(move.at);
      }
      bidding.early.add(move);
    }
  }

  @Override
  public void onTimer(long now, OnTimerContext context, Collector<Bidding> out) throws Exception {
    Bidding bidding = state.value();
    if (bidding == null) {
      return;
    }
    if (bidding.opening == null) {
      // An auction that was open at this time would be here.
      long last = now;
      bidding.early.removeIf(bid -> bid.at <= now);
      for (Move bid : bidding.early) {
        last = Math.max(last, bid.at);
      }
      if (last > now) {
        context.timerService().registerEventTimeTimer(last);
      } else {
        state.clear();
      }
    } else if (now >= bidding.opening.lot.expires) {
      if (bidding.best != null) {
        out.collect(bidding);
      }
      state.clear();
    }
  }
}
