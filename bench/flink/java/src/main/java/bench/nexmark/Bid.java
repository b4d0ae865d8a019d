package bench.nexmark;

/** An offer for an item. */
public final class Bid {
  static final int KIND = 2;
  static final long DAY_MILLIS = 86_400_000;

  public long auction;
  public long bidder;
  public long price;
  public long at;
  public String channel;
  public String url;
  public String extra;

  static Bid read(Block block) {
    Bid bid = new Bid();
    bid.auction = block.number();
    bid.bidder = block.number();
    bid.price = block.number();
    bid.at = block.time();
    bid.channel = block.text();
    bid.url = block.text();
    bid.extra = block.text();
    return bid;
  }

  /** From 1 to 3, since counts of all prices are at 0. */
  static int band(long price) {
    return price < 10_000 ? 1 : price < 1_000_000 ? 2 : 3;
  }

  /** Breaks the last ties, so that the order of arrival never does. */
  int compareTexts(Bid other) {
    int order = extra.compareTo(other.extra);
    order = order != 0 ? order : url.compareTo(other.url);
    return order != 0 ? order : channel.compareTo(other.channel);
  }

  /** Adds the columns after the auction and the bidder. */
  Hash addDetailsTo(Hash hash) {
    return hash.and(price).and(at).and(channel).and(url).and(extra);
  }
}
