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

/** q20: each bid in one category, with its auction. Bids wait only until their auction comes. */
public final class ListedBids extends KeyedProcessFunction<Long, ListedBids.Side, ListedBids.Pair> {
  private static final long serialVersionUID = 1;

  private transient ValueState<Listing> state;

  /** A bid, or an auction, or with neither the news that an auction is in another category. */
  public static final class Side {
    public long id;
    public Bid bid;
    public Auction auction;
  }

  /** The bids that are waiting, or once those are null, the auction if it is in the category. */
  public static final class Listing {
    public List<Bid> early;
    public Auction auction;
  }

  /** A row. */
  public record Pair(Bid bid, Auction auction) {}

  static void define(Events events) {
    DataStream<Side> sides = events.untimed(Side.class, ListedBids::decode);
    Rows.append(
        sides.keyBy(side -> side.id, Types.LONG).process(new ListedBids()),
        (hash, pair) -> {
          pair.bid.addDetailsTo(hash.and(pair.bid.auction).and(pair.bid.bidder));
          pair.auction.addTo(hash);
        });
  }

  private static Side decode(int kind, Block block) {
    if (kind == Person.KIND) {
      return null;
    }
    Side side = new Side();
    if (kind == Bid.KIND) {
      side.bid = Bid.read(block);
      side.id = side.bid.auction;
    } else {
      Auction auction = Auction.read(block);
      side.id = auction.id;
      side.auction = auction.category == Auction.CHOSEN_CATEGORY ? auction : null;
    }
    return side;
  }

  @Override
  public void open(OpenContext context) {
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("listing", Listing.class));
  }

  @Override
  public void processElement(Side side, Context context, Collector<Pair> out) throws Exception {
    Listing listing = state.value();
    if (listing == null) {
      listing = new Listing();
      listing.early = side.bid == null ? null : new ArrayList<>();
      state.update(listing);
    }
    if (side.bid == null) {
      if (side.auction != null && listing.early != null) {
        listing.early.forEach(bid -> out.collect(new Pair(bid, side.auction)));
      }
      listing.early = null;
      listing.auction = side.auction;
    } else if (listing.early != null) {
      listing.early.add(side.bid);
    } else if (listing.auction != null) {
      out.collect(new Pair(side.bid, listing.auction));
    }
  }
}
