"""Plain streamparse components, started by `python -m streamparse.run parsed.Shout`."""

from streamparse import Bolt, Spout


class Words(Spout):
    outputs = ("word",)

    def initialize(self, storm_conf, context):
        self.words = ["rain", "größer", "end"]

    def next_tuple(self):
        if self.words:
            word = self.words.pop()
            self.emit([word], tup_id=word)


class Shout(Bolt):
    outputs = ("word",)

    def process(self, tup):
        self.logger.info("shouting %s", tup.values.value)
        self.emit([tup.values.value.upper()])
