package bench.nexmark;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;

/** q18: the last bid of each bidder for each auction. */
final class LastBids {
  private LastBids() {}

  static void define(Events events, long sample) {
    TypeInformation<Tuple2<Long, Long>> key = Types.TUPLE(Types.LONG, Types.LONG);
    Rows.upsert(
        events
            .untimed(Bid.class, Events.bids(bid -> bid))
            .keyBy(bid -> Tuple2.of(bid.auction, bid.bidder), key)
            .reduce(LastBids::later)
            .filter(bid -> bid.auction % sample == 0),
        (hash, bid) -> hash.and(bid.auction).and(bid.bidder),
        (hash, bid) -> bid.addDetailsTo(hash));
  }

  private static Bid later(Bid one, Bid other) {
    int order = Long.compare(one.at, other.at);
    order = order != 0 ? order : Long.compare(one.price, other.price);
    order = order != 0 ? order : one.compareTexts(other);
    return order > 0 ? one : other;
  }
}
