"""What a rule reports: a stretch of text, what kind of thing it is, and how sure the rule is."""

from typing import Literal, NamedTuple

Kind = Literal["log", "secret", "email", "address", "mac", "id", "user", "host"]

# plain: the value is private wherever it stands, so the scan of a built site looks for it too.
# worded: only the words around it show that. Rendering moves words, so the scan leaves it alone.
# undecided: it could be private or not, and the owner must say.
# cleared: it looks private, but the words around it show that it is not.
Certainty = Literal["plain", "worded", "undecided", "cleared"]


class Hit(NamedTuple):
    start: int
    end: int
    kind: Kind
    certainty: Certainty = "plain"
