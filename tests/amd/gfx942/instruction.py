"""An instruction's text, taken apart."""

import re


class Instruction:
    def __init__(self, text):
        name, _, rest = text.partition(" ")
        self.name = re.sub(r"_(e32|e64|sdwa)$", "", name)
        *self.operands, tail = rest.split(", ")
        last, *modifiers = tail.split(" ")
        self.operands += [last] if last else []
        self.modifiers = dict(modifier.partition(":")[::2] for modifier in modifiers)

    def take(self, modifier, default=None):
        """Gives a modifier's value, and counts it as understood."""
        return self.modifiers.pop(modifier, default)

    def take_number(self, modifier):
        return int(self.take(modifier, "0"), 0)

    def take_flags(self, modifier, default):
        """One for each source."""
        return [int(flag) for flag in re.findall(r"\d", self.take(modifier, str(default) * 3))]
