package bench.nexmark;

/** An item is for sale. */
public final class Auction {
  static final int KIND = 1;
  static final long CHOSEN_CATEGORY = 10;

  public long id;
  public long at;
  public long expires;
  public long seller;
  public long category;
  public long initialBid;
  public long reserve;
  public String item;
  public String description;
  public String extra;

  static Auction read(Block block) {
    Auction auction = new Auction();
    auction.id = block.number();
    auction.at = block.time();
    auction.expires = block.number();
    auction.seller = block.number();
    auction.category = block.number();
    auction.initialBid = block.number();
    auction.reserve = block.number();
    auction.item = block.text();
    auction.description = block.text();
    auction.extra = block.text();
    return auction;
  }

  Hash addTo(Hash hash) {
    hash.and(id).and(at).and(expires).and(seller).and(category).and(initialBid).and(reserve);
    return hash.and(item).and(description).and(extra);
  }
}
