"""Finding a learned name: in any letter case, with Turkish suffixes, and not inside other words."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Hit, Kind
from bench.privacy.rules.hosts import AFTER_AT_IN_CODE, PROMPT_AFTER, is_domain
from bench.privacy.words import STAND_INS, TURKISH_SUFFIXES, is_common, is_namelike, is_product

# From this length on, a name is no part of another word by chance, as selin is of baseline.
UNMISTAKABLE_LENGTH = 8

_LABEL = r"[\"']?(?: ?[:=] ?| (?=[\"'`]))"
_ROLE_BEFORE = {
    "host": rf"(?:\b(?:ssh|(?:host|machine|server|box) (?:named|called)|hostname(?: is)?) "
    rf"|(?:\b(?:host(?:name)?|rig)|_host){_LABEL})[\"'`]?$",
    "user": r"(?:\b(?:su|chown|sudo -u|logged in as|user (?:named|called)|kullanici adi) "
    rf"|(?:\b(?:user(?:name)?|login|kullanici(?: adi)?)|_user){_LABEL})[\"'`]?$",
}
# These lead up to a name, but also to a verb or an adjective: "a user can", "host big models".
_WEAK_ROLE_BEFORE = {
    "host": r"\b(?:host|rig|ping) $",
    "user": r"\b(?:user|(?:runs?|running|ran) as) $",
}
_ENDS_PHRASE = (
    r"[\"'`*]*(?:$|[^\w\s-]| [(\[-]| (?:is|was|has|had|runs|ran|and|or|but|with|at|on|in|for|to"
    r"|after|before|again|now|while|because|so|last|today|yesterday)\b)"
)
_ROLE_AFTER = {
    "host": r"[\"'`]? (?:makinesi|adli (?:makine|sunucu))|:[/~](?!/)",
    "user": r"[\"'`]? kullanicisi",
}


class UserName(str):
    """A name that is known to be a person's. Any other is shown as a host's."""


class ListedName(str):
    """A name that the owner listed under `[private]`."""


class SecretValue(str):
    """A password or key from `bench.toml`."""


class KnownName(NamedTuple):
    folded: str
    kind: Kind
    is_common: bool  # Also an ordinary word, so it goes only where it stands as a host or user.
    is_namelike: bool  # Though common, it goes wherever it is used as a name.
    is_listed: bool  # The owner listed it under `[private] names`.


def prepare(names: Iterable[str], public: Iterable[str]) -> list[KnownName]:
    """`public` holds names of engines and hardware, whose words must survive."""
    public_words = {
        word for text in public for word in re.findall(r"\w+", DecodedText(text).folded)
    }
    prepared = (_prepared(name, public_words) for name in names)
    return [name for name in prepared if name.folded]


def _prepared(name: str, public_words: set[str]) -> KnownName:
    folded = DecodedText(name.strip()).folded
    kind = _kind(name, folded)
    is_listed = isinstance(name, ListedName)
    is_public = public_words.issuperset(re.findall(r"\w+", folded))
    is_word = is_public or is_common(folded) or (is_namelike(folded) and not is_listed)
    # Digits and single letters pass for a product, such as a100. So many of them are a key.
    is_number = kind in ("address", "secret") and not re.search("[a-z]", folded)
    is_code = is_number or re.search(r"[0-9a-f]{8}|\d{6}|(?:[a-z]\d+){3}", folded)
    is_generic = is_public or is_product(folded) or folded in STAND_INS
    return KnownName(
        folded,
        kind,
        is_common=is_word and not is_code,
        is_namelike=(is_listed or is_namelike(folded)) and not is_generic,
        is_listed=is_listed,
    )


def _kind(name: str, folded: str) -> Kind:
    if folded.isdigit() and len(folded) >= UNMISTAKABLE_LENGTH:
        return "id"  # A serial number.
    if isinstance(name, SecretValue):
        return "secret"
    if re.fullmatch(r"\d+(?:\.\d+){3}|[0-9a-f]*:[0-9a-f:]+", folded):
        return "address"
    return "user" if isinstance(name, UserName) else "host"


def find_name(decoded: DecodedText, name: KnownName) -> Iterator[Hit]:
    start = decoded.folded.find(name.folded)
    while start >= 0:
        end = start + len(name.folded)
        if name.is_common:
            if role := _role(decoded, start, end, name):
                yield Hit(start, end, role, "worded")
            elif name.is_namelike and _is_used_as_name(decoded, start, end, name):
                yield Hit(start, end, name.kind, "worded")
        elif _stands_alone(decoded, start, end, name) and not _is_a_thing(
            decoded, start, end, name
        ):
            yield _with_domain(decoded, Hit(start, end, name.kind))
        start = decoded.folded.find(name.folded, end)


def _stands_alone(decoded: DecodedText, start: int, end: int, name: KnownName) -> bool:
    before, after = decoded.before(start, 2), decoded.after(end, 40)
    if name.kind == "address":
        return not re.search(r"\d\.?$", before) and not after[:1].isdigit()
    if len(name.folded) >= UNMISTAKABLE_LENGTH:
        return True
    if len(name.folded) < 4 or re.fullmatch("[0-9a-f]+", name.folded):
        # So short, or so like a hash, that only a whole word counts.
        return decoded.starts_word(start) and not after[:1].isalnum()
    if len(name.folded) > 4 and re.search(r"[a-z]\d", name.folded):
        return True
    starts = decoded.starts_word(start) or before[-1:].isdigit() or _is_hump(decoded, start)
    rest = re.split(r"[\W\d_]", after, maxsplit=1)[0]
    return starts and (bool(re.fullmatch(f"{TURKISH_SUFFIXES}|s", rest)) or _is_hump(decoded, end))


def _is_a_thing(decoded: DecodedText, start: int, end: int, name: KnownName) -> bool:
    """`as loud as a kettle.` means any kettle, though a machine has that name."""
    written = decoded.text[start:end]
    if name.kind != "host" or name.is_listed or not (written.isalpha() and written.islower()):
        return False
    has_article = re.search(r"\b[a-z]+ an? $", decoded.text[max(0, start - 16) : start])
    return bool(has_article and re.match(r"[.,;!?](?:\s|<|$)", decoded.after(end, 2)))


def _is_hump(decoded: DecodedText, position: int) -> bool:
    """Whether a word of camelCase starts here."""
    return decoded.text[position - 1].islower() and decoded.text[position].isupper()


def _with_domain(decoded: DecodedText, hit: Hit) -> Hit:
    """The rest of a host name goes with its known part; the rest of a file name stays."""
    start = decoded.reach_back(hit.start, r"\w.-")
    tail = re.split(r"[^\w.-]", decoded.after(hit.end, 255), maxsplit=1)[0].rstrip(".-")
    whole = decoded.folded[start : hit.end].lstrip(".-") + tail
    if hit.kind in ("host", "user") and is_domain(whole):
        return Hit(hit.end + len(tail) - len(whole), hit.end + len(tail), "host")
    return hit


def _role(decoded: DecodedText, start: int, end: int, name: KnownName) -> Kind | None:
    """Whether a name that is also a word stands as a host or a user here."""
    before, after = decoded.before(start, 32), decoded.after(end, 24)
    in_longer_word = re.match(r"\w|[.-]\w", after) or re.search(r"\w[.-]$", before)
    if in_longer_word or not decoded.starts_word(start):
        return None
    if re.search(r"(?:https?://|\\\\)$", before) and re.match(r"[:/\\]|$", after):
        return "host"
    if re.search(r"(?:/home/|/users/|\\users\\+)$", before):
        return "user"
    is_home = before.endswith("~") or (
        name.folded == "root" and re.search(r"(?<![\w.:])/$", before)
    )
    if is_home and after.startswith("/"):
        return "user"
    if re.search(r"[\w\]]@$", before):
        is_prompt = re.match(PROMPT_AFTER, after)
        is_code = name.folded in AFTER_AT_IN_CODE or name.folded.isdigit()
        return "host" if is_prompt or not is_code or before.endswith("]@") else None
    if at := re.match(r"@(?!k\b|v?\d+(?:\.\d+){0,2}(?![.\d]))([\w\[]+)", after):
        return None if at[1] in AFTER_AT_IN_CODE else "user"
    if re.match(r":\d{4,5}\b(?![-.]\w)", after) and not name.folded.isdigit():
        return "host"
    ends_phrase = re.match(_ENDS_PHRASE, after)
    is_bare = ends_phrase and decoded.text[start:end].islower() and name.folded not in STAND_INS
    for kind in ("host", "user"):
        is_noun = re.match(r" (?:models?|cause|directory|is a)\b", after)
        is_named = re.search(_ROLE_BEFORE[kind], before) and not is_noun
        is_led_to = is_bare and re.search(_WEAK_ROLE_BEFORE[kind], before)
        if is_named or is_led_to or re.match(_ROLE_AFTER[kind], after):
            return kind
    return None


def _is_used_as_name(decoded: DecodedText, start: int, end: int, name: KnownName) -> bool:
    """`Grace`, `on tower` and `results_deniz`, but not `a grace period` or `Will it fit?`."""
    from bench.privacy.doubts import word_names  # Here, since a build seldom needs it.

    written, before, after = (
        decoded.text[start:end],
        decoded.before(start, 32),
        decoded.after(end, 24),
    )
    if not _stands_alone(decoded, start, end, name):
        return False
    is_whole_word = decoded.starts_word(start) and not after[:1].isalnum()
    if is_whole_word and written.isalpha() and word_names.is_used_as_name(decoded, start, end):
        return True  # Or else the owner would be asked again about a name that is listed.
    if not is_common(name.folded):
        is_joined = re.search(r"\w[-_./]$", before) or re.match(r"[-_./]?\d|[-_./]\w", after)
        if is_joined or written.istitle() or not re.search(r"\w", before + after):
            return True
    if re.match(r"\w|[.-]\w", after):
        return False
    follows_word = re.search(r"\b[a-z]+,? $", decoded.text[max(0, start - 20) : start])
    is_place = re.search(r"\b(?:on|from|by) [\"'`*]*$", before) and re.match(_ENDS_PHRASE, after)
    is_inflected = re.match(r"['’]\w| uzerinde", after)
    is_subject = re.match(r" (?:is|was|has|had|runs|ran)\b", after)
    return bool((written.istitle() and (follows_word or is_subject)) or is_place or is_inflected)
