package bench.nexmark;

/** What decides an auction: a bid, or if it has a lot, the opening. Only q9 fills in the rest. */
public final class Move {
  public long auction;
  public long at;
  public long price;
  public Lot lot;
  public Details details;

  /** What is kept of an auction. */
  public static final class Lot {
    public long expires;
    public long category;
    public Auction whole;
  }

  /** The rest of what q9 keeps of a bid. */
  public static final class Details {
    public long bidder;
    public String extra;
  }

  static EventFile.Decoder<Move> decoder(boolean isDetailed) {
    return (kind, block) -> {
      if (kind == Bid.KIND) {
        return of(Bid.read(block), isDetailed);
      }
      return kind == Auction.KIND ? of(Auction.read(block), isDetailed) : null;
    };
  }

  private static Move of(Auction auction, boolean isDetailed) {
    Move move = new Move();
    move.auction = auction.id;
    move.at = auction.at;
    move.lot = new Lot();
    move.lot.expires = auction.expires;
    move.lot.category = auction.category;
    move.lot.whole = isDetailed ? auction : null;
    return move;
  }

  private static Move of(Bid bid, boolean isDetailed) {
    Move move = new Move();
    move.auction = bid.auction;
    move.at = bid.at;
    move.price = bid.price;
    if (isDetailed) {
      move.details = new Details();
      move.details.bidder = bid.bidder;
      move.details.extra = bid.extra;
    }
    return move;
  }

  /** The higher bid wins, and of equal ones the earlier. */
  boolean beats(Move other) {
    if (price != other.price) {
      return price > other.price;
    } else if (at != other.at || details == null) {
      return at < other.at;
    } else if (details.bidder != other.details.bidder) {
      return details.bidder < other.details.bidder;
    }
    return details.extra.compareTo(other.details.extra) < 0;
  }
}
