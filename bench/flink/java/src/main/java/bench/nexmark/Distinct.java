package bench.nexmark;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** q15 and q16: how many bids, bidders and auctions a key has, in all and in each band of price. */
public final class Distinct<K> extends KeyedProcessFunction<K, Distinct.Brief, Distinct.Reach> {
  private static final long serialVersionUID = 1;

  private transient ValueState<Reach> state;
  private transient MapState<Long, Byte> bidders;
  private transient MapState<Long, Byte> auctions;

  /** A bid without its texts, but for the channel in q16. */
  public static final class Brief {
    public String channel;
    public long auction;
    public long bidder;
    public long price;
    public long at;

    static Brief of(Bid bid, String channel) {
      Brief brief = new Brief();
      brief.channel = channel;
      brief.auction = bid.auction;
      brief.bidder = bid.bidder;
      brief.price = bid.price;
      brief.at = bid.at;
      return brief;
    }

    long day() {
      return at / Bid.DAY_MILLIS;
    }
  }

  /** A key's state, and its row. */
  public static final class Reach {
    public String channel;
    public long day;
    public long lastMinute;
    public long[] bids = new long[4];
    public long[] bidders = new long[4];
    public long[] auctions = new long[4];
  }

  static void byDay(Events events) {
    Rows.upsert(
        events
            .untimed(Brief.class, Events.bids(bid -> Brief.of(bid, null)))
            .keyBy(Brief::day, Types.LONG)
            .process(new Distinct<>()),
        (hash, it) -> hash.and(it.day),
        (hash, it) -> hash.and(it.bids).and(it.bidders).and(it.auctions));
  }

  static void byChannel(Events events) {
    TypeInformation<Tuple2<String, Long>> key = Types.TUPLE(Types.STRING, Types.LONG);
    Rows.upsert(
        events
            .untimed(Brief.class, Events.bids(bid -> Brief.of(bid, bid.channel)))
            .keyBy(bid -> Tuple2.of(bid.channel, bid.day()), key)
            .process(new Distinct<>()),
        (hash, it) -> hash.and(it.channel).and(it.day),
        (hash, it) -> hash.and(it.lastMinute).and(it.bids).and(it.bidders).and(it.auctions));
  }

  @Override
  public void open(OpenContext context) {
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("reach", Reach.class));
    bidders = bandsById("bidders");
    auctions = bandsById("auctions");
  }

  private MapState<Long, Byte> bandsById(String name) {
    return getRuntimeContext().getMapState(new MapStateDescriptor<>(name, Types.LONG, Types.BYTE));
  }

  @Override
  public void processElement(Brief bid, Context context, Collector<Reach> out) throws Exception {
    Reach reach = state.value();
    if (reach == null) {
      reach = new Reach();
      reach.channel = bid.channel;
      reach.day = bid.day();
      state.update(reach);
    }
    int band = Bid.band(bid.price);
    reach.lastMinute = Math.max(reach.lastMinute, bid.at % Bid.DAY_MILLIS / 60_000);
    reach.bids[0]++;
    reach.bids[band]++;
    countOnce(bid.bidder, band, bidders, reach.bidders);
    countOnce(bid.auction, band, auctions, reach.auctions);
    out.collect(reach);
  }

  /** {@code seen} has a bit for each band in which an id has been counted. */
  private static void countOnce(Long id, int band, MapState<Long, Byte> seen, long[] counts)
      throws Exception {
    Byte known = seen.get(id);
    int bands = known == null ? 0 : known;
    if ((bands & 1 << band) == 0) {
      seen.put(id, (byte) (bands | 1 << band));
      counts[0] += bands == 0 ? 1 : 0;
      counts[band]++;
    }
  }
}
