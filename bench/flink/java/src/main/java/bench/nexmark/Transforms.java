package bench.nexmark;

/** The queries that look at one bid at a time: q0, q1 and q2. */
public final class Transforms {
  static final long EURO_THOUSANDTHS_PER_DOLLAR = 908;

  private Transforms() {}

  /** A row of q0 or q1. */
  public record Priced(long auction, long bidder, long price, long at, String extra) {}

  /** A row of q2. */
  public record Selected(long auction, long price) {}

  static void prices(Events events, long rate) {
    Events.Projection<Priced> priced =
        bid -> new Priced(bid.auction, bid.bidder, bid.price * rate, bid.at, bid.extra);
    Rows.append(
        events.untimed(Priced.class, Events.bids(priced)),
        (hash, it) -> hash.and(it.auction).and(it.bidder).and(it.price).and(it.at).and(it.extra));
  }

  static void selection(Events events) {
    Events.Projection<Selected> selected =
        bid -> bid.auction % 123 == 0 ? new Selected(bid.auction, bid.price) : null;
    Rows.append(
        events.untimed(Selected.class, Events.bids(selected)),
        (hash, it) -> hash.and(it.auction).and(it.price));
  }
}
