"""Plain pystorm components. `python components.py Split` runs the class of that name."""

import os
import sys
import time
from pathlib import Path

from pystorm import BatchingBolt, Bolt, ReliableSpout, Spout


def is_first_time(component, event):
    """Whether no child of this test has come here before."""
    marker = Path(component.storm_conf["scratch"], event)
    if marker.exists():
        return False
    marker.touch()
    return True


class Split(Bolt):
    def process(self, tup):
        print("splitting", tup.values)
        for word in tup.values.sentence.split():
            self.emit([word, tup.values.field_from])


class Echo(Bolt):
    def process(self, tup):
        self.emit(tup.values)


class Describe(Bolt):
    def process(self, tup):
        tasks = self.emit(["first"], need_task_ids=True)
        receivers = [self.context["task->component"][str(task)] for task in tasks]
        facts = [self.topology_name, self.component_name, tup.component, tup.stream]
        self.emit([" ".join([*facts, self.storm_conf["greeting"], *receivers])])


class Route(Bolt):
    def process(self, tup):
        number = tup.values.value
        if number % 2:
            self.emit([str(number)], stream="odd")
        else:
            owners = self.context["task->component"].items()
            self.emit([number], direct_task=max(int(t) for t, c in owners if c == "even"))


class Slow(Bolt):
    def process(self, tup):
        time.sleep(0.1)
        self.emit(tup.values)


class Noisy(Bolt):
    def process(self, tup):
        sys.stderr.write("x" * 1_000_000)
        self.emit(tup.values)


class Accident(Bolt):
    """Has the configured accident at the number 13: once, or always."""

    def process(self, tup):
        conf = self.storm_conf
        if tup.values.value == 13 and (conf["always"] or is_first_time(self, "accident")):
            if conf["accident"] == "raise":
                raise ValueError("unlucky")
            elif conf["accident"] == "exit":
                os._exit(3)
            elif conf["accident"] == "hang":
                time.sleep(3600)
            elif conf["accident"] == "print":
                os.write(1, b"half a line")
        self.emit(tup.values)


class Misshapen(Bolt):
    def process(self, tup):
        anchors = [tup] if self.storm_conf["anchored"] else []
        self.emit(self.storm_conf["values"], stream=self.storm_conf["stream"], anchors=anchors)


class Charge(Bolt):
    def process(self, tup):
        card = tup.values.card["number"]
        print("charging", card)
        sys.stderr.write(f"about to charge {card[:9]}\n")
        int(card)


class ChargeAll(Bolt):
    """Holds 400 tuples, and fails at the first card."""

    auto_ack = False

    def initialize(self, storm_conf, context):
        self.held = []

    def process(self, tup):
        self.held.append(tup)
        if len(self.held) == 400:
            try:
                int(self.held[0].values.card["number"])
            except ValueError as error:
                self.raise_exception(error)
            for held in self.held:
                self.ack(held)


class Forgetful(Bolt):
    auto_ack = False

    def process(self, tup):
        pass


class Late(Bolt):
    """Emits some time after it has acked."""

    auto_ack = auto_anchor = False

    def process(self, tup):
        self.ack(tup)
        time.sleep(0.02)
        self.emit(tup.values)


class Sum(BatchingBolt):
    def process_batch(self, key, tups):
        self.emit([sum(tup.values.value for tup in tups)])


class BrokenBolt(Bolt):
    def initialize(self, storm_conf, context):
        raise RuntimeError("no model file")


class BrokenSpout(Spout):
    def initialize(self, storm_conf, context):
        raise RuntimeError("no model file")


class Numbers(ReliableSpout):
    """Emits the numbers below 100, and exits when all are acked. It may have one accident."""

    def initialize(self, storm_conf, context):
        self.todo = list(range(100))

    def next_tuple(self):
        accident = self.storm_conf.get("accident")
        if accident and len(self.todo) == 50 and is_first_time(self, "accident"):
            if accident == "hang":
                time.sleep(3600)
            os._exit(3)
        if self.todo:
            number = self.todo.pop()
            self.emit([number], tup_id=f"n{number}", need_task_ids=number % 2 == 0)
        elif not self.unacked_tuples:
            sys.exit(0)


class Endless(ReliableSpout):
    count = 0

    def next_tuple(self):
        self.count += 1
        self.emit([self.count], tup_id=self.count)


class Hopeless(Spout):
    def next_tuple(self):
        raise RuntimeError("no such queue")


class Moods(Spout):
    """Emits its own changes of state, and counts the calls in between."""

    calls = 0

    def activate(self):
        self.emit([f"activated as {os.getpid()}"], tup_id=1)

    def deactivate(self):
        self.emit([f"deactivated after {self.calls}"], tup_id=2)

    def next_tuple(self):
        self.calls += 1


if __name__ == "__main__":
    globals()[sys.argv[1]]().run()
