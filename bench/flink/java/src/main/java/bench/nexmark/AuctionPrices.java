package bench.nexmark;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** q17: how many bids each auction has in a day, and their least, greatest, mean and sum. */
public final class AuctionPrices
    extends KeyedProcessFunction<Tuple2<Long, Long>, AuctionPrices.Offer, AuctionPrices.Figures> {
  private static final long serialVersionUID = 1;

  private transient ValueState<Prices> state;

  /** What the query keeps of a bid. */
  public static final class Offer {
    public long auction;
    public long day;
    public long price;

    static Offer of(Bid bid) {
      Offer offer = new Offer();
      offer.auction = bid.auction;
      offer.day = bid.at / Bid.DAY_MILLIS;
      offer.price = bid.price;
      return offer;
    }
  }

  /** A key's state. */
  public static final class Prices {
    public long[] bids = new long[4];
    public long min = Long.MAX_VALUE;
    public long max;
    public long sum;
  }

  /** A row. */
  public record Figures(long auction, long day, Prices prices, long mean) {}

  static void define(Events events, long sample) {
    TypeInformation<Tuple2<Long, Long>> key = Types.TUPLE(Types.LONG, Types.LONG);
    Rows.upsert(
        events
            .untimed(Offer.class, Events.bids(Offer::of))
            .keyBy(offer -> Tuple2.of(offer.auction, offer.day), key)
            .process(new AuctionPrices())
            .filter(row -> row.auction % sample == 0),
        (hash, row) -> hash.and(row.auction).and(row.day),
        (hash, row) -> {
          Prices prices = row.prices;
          hash.and(prices.bids).and(prices.min).and(prices.max).and(row.mean).and(prices.sum);
        });
  }

  @Override
  public void open(OpenContext context) {
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("prices", Prices.class));
  }

  @Override
  public void processElement(Offer bid, Context context, Collector<Figures> out) throws Exception {
    Prices prices = state.value();
    if (prices == null) {
      prices = new Prices();
      state.update(prices);
    }
    prices.bids[0]++;
    prices.bids[Bid.band(bid.price)]++;
    prices.min = Math.min(prices.min, bid.price);
    prices.max = Math.max(prices.max, bid.price);
    prices.sum += bid.price;
    out.collect(new Figures(bid.auction, bid.day, prices, prices.sum / prices.bids[0]));
  }
}
