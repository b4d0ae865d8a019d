package bench.nexmark;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** q3: who is selling in one category, in three states. Both sides of the join stay for ever. */
public final class LocalSellers
    extends KeyedProcessFunction<Long, LocalSellers.Side, LocalSellers.Sale> {
  private static final long serialVersionUID = 1;

  private transient ListState<Seller> sellers;
  private transient ListState<Long> auctions;

  /** What the query keeps of a person. */
  public static final class Seller {
    public String name;
    public String city;
    public String state;
  }

  /** A seller, or if that is null one of their auctions. */
  public static final class Side {
    public long person;
    public Seller seller;
    public long auction;
  }

  /** A row. */
  public record Sale(Seller seller, long auction) {}

  static void define(Events events) {
    DataStream<Side> sides = events.untimed(Side.class, LocalSellers::decode);
    Rows.append(
        sides.keyBy(side -> side.person, Types.LONG).process(new LocalSellers()),
        (hash, it) ->
            hash.and(it.seller.name).and(it.seller.city).and(it.seller.state).and(it.auction));
  }

  private static Side decode(int kind, Block block) {
    return switch (kind) {
      case Person.KIND -> ifLocal(Person.read(block));
      case Auction.KIND -> ifChosen(Auction.read(block));
      default -> null;
    };
  }

  private static Side ifLocal(Person person) {
    if (!person.state.equals("or") && !person.state.equals("id") && !person.state.equals("ca")) {
      return null;
    }
    Side side = new Side();
    side.person = person.id;
    side.seller = new Seller();
    side.seller.name = person.name;
    side.seller.city = person.city;
    side.seller.state = person.state;
    return side;
  }

  private static Side ifChosen(Auction auction) {
    if (auction.category != Auction.CHOSEN_CATEGORY) {
      return null;
    }
    Side side = new Side();
    side.person = auction.seller;
    side.auction = auction.id;
    return side;
  }

  @Override
  public void open(OpenContext context) {
    sellers = getRuntimeContext().getListState(new ListStateDescriptor<>("sellers", Seller.class));
    auctions = getRuntimeContext().getListState(new ListStateDescriptor<>("auctions", Types.LONG));
  }

  @Override
  public void processElement(Side side, Context context, Collector<Sale> out) throws Exception {
    if (side.seller != null) {
      sellers.add(side.seller);
      auctions.get().forEach(auction -> out.collect(new Sale(side.seller, auction)));
    } else {
      auctions.add(side.auction);
      sellers.get().forEach(seller -> out.collect(new Sale(seller, side.auction)));
    }
  }
}
