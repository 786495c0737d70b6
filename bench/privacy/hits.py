"""What a rule reports."""

from typing import Literal, NamedTuple

Kind = Literal["log", "secret", "email", "address", "mac", "id", "user", "host"]

# plain: the value gives itself away, so the build's scan looks for it too.
# worded: only the words around it tell. Rendering moves words, so the scan leaves it alone.
# undecided: it could be either.
# cleared: it looks private, and the words around it say that it is not.
Verdict = Literal["plain", "worded", "undecided", "cleared"]


class Hit(NamedTuple):
    start: int
    end: int
    kind: Kind
    verdict: Verdict = "plain"
