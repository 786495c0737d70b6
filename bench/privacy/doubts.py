"""Values that have the shape of something private, though no rule is sure of them.

The scrubber cannot know every command that takes a host or a password. So whatever looks like a
machine's name, a serial number, a private link or a key, and is not known to be public, is put to
the owner. A doubt changes no text.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from bench.privacy.credentials import is_jumbled
from bench.privacy.decoded import DecodedText, fold
from bench.privacy.hosts import TOP_LEVEL
from bench.privacy.words import STAND_INS, is_common, is_product, is_public_site, word_list, words

Shape = Literal["machine's name", "serial number", "private link", "key"]

# Parts of a name that say what a machine is, or where it stands.
_MACHINE_PARTS = words(
    "nas srv server node wrk worker vm ct lxc pve k8s k3s kube rpi pi nuc pc box rig host gw fw sw "
    "ap ws db dc cp ctl ctrl mgmt bmc ipmi idrac ilo pdu prod stg staging lab rack laptop "
    "desktop switch router bastion jump sunucu makine bilgisayar dugum ofis ev"
)
# First labels of an address that anyone may visit.
_PUBLIC_LABELS = words(
    "www docs doc blog wiki forum forums community discuss developer developers dev help support "
    "learn news download downloads en tr research engineering security manual store shop"
)
_LINK = (
    rf"(?<![\w@.-])(?P<scheme>https?://)?(?P<host>(?:[a-z0-9-]{{1,63}}\.){{1,8}}{TOP_LEVEL})"
    r"(?![\w(-]|\.\w)(?P<port>:\d{2,5})?(?P<path>[/?#][^\s\"'`<>)\]|]*)?"
)
# Anyone who has such a link can open what it leads to.
_SHARING_LINK = (
    r"(?:docs|drive|meet)\.google\.com/|photos\.app\.goo\.gl/|dropbox\.com/s|1drv\.ms/|mega\.nz/"
    r"|sharepoint\.com/|notion\.s(?:o|ite)/|zoom\.us/j/|discord(?:\.gg|\.com/invite)/|t\.me/\+"
    r"|chat\.whatsapp\.com/|(?:hc-ping\.com|ntfy\.sh|pastebin\.com|we\.tl|gist\.github\.com)/."
    r"|/(?:s|share|shared|invite|join|snapshot|public-dashboards|admin/invite|a)/[\w-]{10}"
)
_VALUE = r"(?<![^\s\"'`(\[{<>|,;=:])[^\s\"'`()\[\]{}<>|,;=:]{6,500}+={0,2}"
_NAME = r"(?<![^\W_])[a-z][a-z0-9]{0,30}+(?:-[a-z0-9]{1,30}+){0,6}(?![^\W_])"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_CALLED_A_HASH = r"sha|md5|hash|digest|commit|checksum|ozet|\brev|blob|\bgit\b|etag|saglama"
_PUBLIC_ID = r"(?:CVE|CWE|GHSA|CVSS|RHSA|USN|DSA|PYSEC|RUSTSEC|RFC|ISO|KB)[-\d]"
_CHOSEN_PASSWORD = r"(?=.*\d)(?=.*[^\W\d]{3})\w[\w.-]{4,}(?:[!#$%&*?]\w+|\d[!#$&*]+|[#$&]!*)"


class Doubt(NamedTuple):
    line: int
    shape: Shape
    text: str


def find_doubts(text: str, public: Iterable[str] = (), allow: Iterable[str] = ()) -> list[Doubt]:
    """Each doubtful value once. Give it text that is already scrubbed.

    `public` holds the names of models, engines and cards, which may look like anything.
    `allow` holds what the owner allowed, and text that is already published.
    """
    decoded = DecodedText(text)
    shapes: list[tuple[int, int, Shape]] = []
    for link in decoded.matches(_LINK):
        if _is_private(link, decoded):
            shapes.append((link.start(), link.end(), "private link"))

    # What is inside a link was judged with the link.
    outside_links = re.sub(_LINK, lambda link: " " * len(link[0]), decoded.folded)
    public_names = "\n".join(map(fold, public))
    for start, end, shape in [*_codes(decoded, outside_links), *_machines(decoded, outside_links)]:
        if decoded.folded[start:end] not in public_names:
            shapes.append((start, end, shape))

    allowed = "\n".join(DecodedText(value).folded for value in allow)
    doubts: dict[str, Doubt] = {}
    covered = 0
    for start, end, shape in sorted(shapes, key=lambda found: (found[0], -found[1])):
        value = decoded.text[start:end].rstrip(".,;:")
        if start >= covered and fold(value) not in doubts and not _is_among(fold(value), allowed):
            line = text.count("\n", 0, decoded.original(start)) + 1
            doubts[fold(value)] = Doubt(line, shape, value)
        covered = max(covered, end)
    return list(doubts.values())


def _is_among(value: str, allowed: str) -> bool:
    """`node-1` is not allowed by `node-12`."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(value.rstrip('/'))}(?![^\W_])", allowed))


def _is_private(link: re.Match[str], decoded: DecodedText) -> bool:
    """A link for sharing, or one to a service under a domain that may be the owner's."""
    host = link["host"]
    if re.search(_SHARING_LINK, link[0]):
        return True
    if is_public_site(host):
        return False
    path = decoded.text[link.start("path") : link.end("path")] if link["path"] else ""
    if link["port"] or any(map(_is_key, re.split(r"[/?&=#]", path))):
        return True
    labels = re.sub(r"\.(?:com|net|org|co|gen|web)\.[a-z]{2}$", ".top", host).split(".")
    is_code = not link["scheme"] and labels[-1] in ("info", "test", "app", "to", "is", "in", "at")
    return len(labels) > 2 and labels[0] not in _PUBLIC_LABELS and not is_code


def _codes(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int, Shape]]:
    """Keys and serial numbers."""
    for found in re.finditer(_VALUE, searched):
        start = found.start()
        value = decoded.text[start : found.end()].rstrip(".?*_")
        before = decoded.before(start, 60)
        if re.fullmatch(rf"[0-9a-f]{{20,}}|{_UUID}", value, re.IGNORECASE) and not value.isdigit():
            # A commit has 40 digits and a file's hash 64, and pages are full of both.
            if len(value) not in (40, 64) and not re.search(_CALLED_A_HASH, before):
                yield start, start + len(value), "key"
        elif _is_serial(value, before):
            yield start, start + len(value), "serial number"
        elif not re.search(_CALLED_A_HASH, before[-12:]):
            if _is_key(value) or re.fullmatch(_CHOSEN_PASSWORD, value):
                yield start, start + len(value), "key"
            else:
                yield from _codes_in_path(value, start)


def _codes_in_path(path: str, start: int) -> Iterator[tuple[int, int, Shape]]:
    """As in /dev/disk/by-id/ata-MODEL_SERIAL."""
    for part in re.finditer(r"(?<=[/_-])[A-Z0-9]{12,}(?![^\W_])", path):
        if _is_serial(part[0], before=""):
            yield start + part.start(), start + part.end(), "serial number"


def _is_key(value: str) -> bool:
    """Letters and digits in an order that no person would choose for a name."""
    if not re.fullmatch(r"[\w+/=~!@#$%^&*.-]{8,}", value) or re.search(r"\.[a-z]{2,11}$", value):
        return False
    longest = max(re.split(r"[\W_]", value), key=len)
    switches = len(re.findall(r"\d[^\W\d]|[^\W\d]\d", longest))
    is_hash = re.fullmatch("[0-9a-f]+", longest)
    if is_hash or _is_made_of_public_terms(fold(longest)):
        return False
    if is_jumbled(longest):
        return switches >= 1 or (not re.search("[a-z]{6}", longest) and len(longest) >= 12)
    return len(longest) >= 10 and switches >= 5


def _is_serial(value: str, before: str) -> bool:
    if value.isdigit():
        # NVIDIA's have 13 digits, as times in milliseconds do. Those start with 17 to 19.
        is_time = value.startswith(("17", "18", "19"))
        return len(value) == 13 and not is_time and not before.rstrip().endswith(('":', "="))
    if not re.fullmatch(r"[A-Z0-9]+(?:-[A-Z0-9]+)*", value) or re.match(_PUBLIC_ID, value):
        return False
    parts = value.split("-")
    longest = max(parts, key=len)
    digits = len(re.findall(r"\d", value))
    switches = len(re.findall(r"\d[A-Z]|[A-Z]\d", longest))
    if len(parts) >= 4 and all(len(part) == len(longest) >= 4 for part in parts):
        return True  # A licence key.
    if _is_made_of_public_terms(value.lower()) and not re.search(r"\d{6}", value):
        return False
    is_long = len(longest) >= 9 and digits >= 4 and switches >= 1
    return is_long or (len(longest) >= 7 and switches >= 3)


def _machines(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int, Shape]]:
    for found in re.finditer(_NAME, searched):
        start, end = found.span()
        before, after = decoded.before(start, 2), decoded.after(end, 3)
        in_longer_name = re.search(r"[.-]$", before) or re.match(r"\.\d|:\d+b|[(\[]", after)
        if not in_longer_name and _is_machine_name(found[0], decoded.text[start:end]):
            yield start, end, "machine's name"


def _is_machine_name(name: str, written: str) -> bool:
    """`talos-wrk-02`, `kule7` or `zeytin-nas`, but not `gemma3`, `top-10` or `node-exporter`."""
    if name in STAND_INS or name in word_list("public_terms.txt") or name.isalpha():
        return False
    is_camel_case = re.search("[a-z][A-Z]", written)
    is_hash = re.fullmatch(r"[0-9a-f]+", name) and len(name) >= 7
    if is_camel_case or is_hash or re.match(_PUBLIC_ID, name.upper()):
        return False

    parts = re.findall(r"k[38]s|[a-z]+", name)
    says_machine = not _MACHINE_PARTS.isdisjoint(parts)
    has_own_word = any(len(part) > 2 and not _is_public_word(part) for part in parts)
    number = re.search(r"(?<![\d])\d{1,3}$", name)
    if number is None:
        ends_as_machine = parts[-1] in _MACHINE_PARTS and len(parts[-1]) <= 3  # As in backup-nas.
        return (
            "-" in name
            and parts[0] != "my"
            and (ends_as_machine or (says_machine and has_own_word))
        )
    is_counted = number[0].startswith("0") and len(number[0]) > 1
    if re.search(r"(?:^|-)[vrq]\d+$|-\d+-\d+$", name) and not says_machine:
        return False  # A version, or a date.
    is_numbered_word = re.fullmatch(r"[a-z]{3,}\d+", name) and not _is_term(parts[0])
    return (
        has_own_word
        or says_machine
        or bool(is_numbered_word)
        or (is_counted and not is_product(name))
    )


def _is_term(word: str) -> bool:
    """A product, a standard, or a thing that people count, such as a step or a run."""
    return is_product(word) or word in STAND_INS or word in word_list("public_terms.txt")


def _is_public_word(word: str) -> bool:
    return is_common(word) or word in _MACHINE_PARTS or word in word_list("public_terms.txt")


def _is_made_of_public_terms(folded: str) -> bool:
    """`rtx4090ti` or `avx512vnni`. Single letters and pairs do not count as terms."""
    terms = re.findall(r"[a-z]{3,}", folded)
    return bool(terms) and all(map(_is_public_word, terms))
