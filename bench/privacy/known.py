"""Finding a learned name: in any letter case, with Turkish suffixes, and not inside other words."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bench.privacy.hits import Hit, Kind, Verdict
from bench.privacy.hosts import is_domain
from bench.privacy.names import SecretValue, UserName
from bench.privacy.view import View
from bench.privacy.words import is_common

# From this length on, a name is no part of another word by chance, as selin is of baseline.
UNMISTAKABLE_LENGTH = 8

# Folded: plural, possessive, case, -ki and copula, in that order. Then the English plural.
_SUFFIXES = (
    r"(?:l[ae]r)?(?:[iu]?m(?:[iu]z)?|[iu]?n(?:[iu]z)?|s?[iu])?"
    r"(?:n?[dt][ae]n?|[yn]?[aeiu]|n?[iu]n|y?l[ae]|l[iu]k?|s[iu]z|c[ae])?"
    r"(?:ki(?:l[ae]r)?(?:n?[dt][ae]n?|[yn]?[aei]|n?in|y?le)?)?"
    r"(?:[dt][iu]r|y?[dt][iu]|y?m[iu]s|y?s[ae]|y?ken)?|s"
)
_ROLE_BEFORE = {
    "host": r"(?:\b(?:host(?:name)?|rig|ssh|ping|(?:machine|server|box) (?:named|called)"
    r"|host (?:named|called|is))|_host)[\"']?(?: ?[:=] ?| )[\"'`]?$",
    "user": r"(?:\b(?:user(?:name)?|login|su|chown|sudo -u|(?:logged in|runs?|running|ran) as"
    r"|user (?:named|called|is)|kullanici(?: adi)?)|_user)[\"']?(?: ?[:=] ?| )[\"'`]?$",
}
_ROLE_AFTER = {
    "host": r"[\"'`]? (?:makinesi|adli (?:makine|sunucu))|:[/~](?!/)",
    "user": r"[\"'`]? kullanicisi",
}


class KnownName(NamedTuple):
    folded: str
    kind: Kind
    is_common: bool


def prepare(names: Iterable[str], public: Iterable[str]) -> list[KnownName]:
    """`public` holds names of engines and hardware, whose words must survive."""
    public_words = {word for text in public for word in re.findall(r"\w+", View(text).low)}
    prepared = []
    for name in names:
        folded = View(name.strip()).low
        kind: Kind = "user" if isinstance(name, UserName) else "host"
        if isinstance(name, SecretValue):
            kind = "secret"
        elif re.fullmatch(r"\d+(?:\.\d+){3}|[0-9a-f]*:[0-9a-f:]+", folded):
            kind = "address"
        is_public = public_words.issuperset(re.findall(r"\w+", folded))
        is_number = kind in ("address", "secret") and not re.search("[a-z]", folded)
        if folded:
            prepared.append(
                KnownName(folded, kind, not is_number and (is_public or is_common(folded)))
            )
    return prepared


def find_name(view: View, name: KnownName) -> Iterator[Hit]:
    start = view.low.find(name.folded)
    while start >= 0:
        end = start + len(name.folded)
        if name.is_common:
            if found := _role(view, start, end):
                yield Hit(start, end, *found)
        elif _stands_alone(view, start, end, name):
            yield _with_domain(view, Hit(start, end, name.kind))
        start = view.low.find(name.folded, end)


def _stands_alone(view: View, start: int, end: int, name: KnownName) -> bool:
    before, after = view.before(start, 2), view.after(end, 40)
    if name.kind == "address":
        return not re.search(r"\d\.?$", before) and not after[:1].isdigit()
    if len(name.folded) >= UNMISTAKABLE_LENGTH:
        return True
    if len(name.folded) < 4 or re.fullmatch("[0-9a-f]+", name.folded):
        # So short, or so like a hash, that only a whole word counts.
        return view.starts_word(start) and not after[:1].isalnum()
    if len(name.folded) > 4 and re.search(r"[a-z]\d", name.folded):
        return True
    starts = view.starts_word(start) or before[-1:].isdigit() or _is_hump(view, start)
    rest = re.split(r"[\W\d_]", after, maxsplit=1)[0]
    return starts and (bool(re.fullmatch(_SUFFIXES, rest)) or _is_hump(view, end))


def _is_hump(view: View, position: int) -> bool:
    return view.text[position - 1].islower() and view.text[position].isupper()


def _with_domain(view: View, hit: Hit) -> Hit:
    """The rest of a host name goes with its known part; the rest of a file name stays."""
    start = view.reach_back(hit.start, r"\w.-")
    tail = re.split(r"[^\w.-]", view.after(hit.end, 255), maxsplit=1)[0].rstrip(".-")
    whole = view.low[start : hit.end].lstrip(".-") + tail
    if hit.kind in ("host", "user") and is_domain(whole):
        return Hit(hit.end + len(tail) - len(whole), hit.end + len(tail), "host")
    return hit


def _role(view: View, start: int, end: int) -> tuple[Kind, Verdict] | None:
    """Whether a name that is also a word stands as a host or a user here."""
    after = view.after(end, 24)
    if not view.starts_word(start) or re.match(r"\w|[.-]\w", after):
        return None
    before = view.before(start, 32)
    if re.search(r"\w[.-]$", before):
        return None
    if re.search(r"(?:https?://|\\\\)$", before) and re.match(r"[:/\\]|$", after):
        return "host", "worded"
    if re.search(r"(?:/home/|/users/|\\users\\+|~)$", before):
        return "user", "worded"
    if view.low[start:end] == "root" and re.search(r"(?<![\w.])/$", before) and after[:1] == "/":
        return "user", "worded"
    if re.match(r"@(?!latest|main|v?\d+(?:\.\d+){0,2}(?![.\d])|sha256|k\b)[\w\[]", after):
        return "user", "worded"
    if re.search(r"[\w\]]@$", before) or re.match(r":\d{4,5}\b(?![-.]\w)", after):
        return "host", "worded"
    for kind in ("host", "user"):
        is_noun = re.match(r" (?:models?|cause|directory|is a)\b", after)
        is_named = re.search(_ROLE_BEFORE[kind], before) and not is_noun
        if is_named or re.match(_ROLE_AFTER[kind], after):
            return kind, "worded"
    return None
