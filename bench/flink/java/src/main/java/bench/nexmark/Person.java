package bench.nexmark;

/** Someone has signed up. */
public final class Person {
  static final int KIND = 0;

  public long id;
  public long at;
  public String name;
  public String email;
  public String card;
  public String city;
  public String state;
  public String extra;

  static Person read(Block block) {
    Person person = new Person();
    person.id = block.number();
    person.at = block.time();
    person.name = block.text();
    person.email = block.text();
    person.card = block.text();
    person.city = block.text();
    person.state = block.text();
    person.extra = block.text();
    return person;
  }
}
