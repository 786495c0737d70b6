"""Hosts and users that nobody told us about, known by where they stand."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Certainty, Hit
from bench.privacy.words import STAND_INS, is_common, is_product, words

_SURE_SUFFIXES = (
    r"home\.arpa|in-addr\.arpa|ip6\.arpa|lan|localdomain|localnet|homelab|intranet|ts\.net"
    r"|beta\.tailscale\.net|fritz\.box|duckdns\.org|ddns\.net|dyndns\.org|no-ip\.(?:org|com|biz)"
    r"|synology\.me|myqnapcloud\.com|trycloudflare\.com|ngrok(?:-free)?\.(?:io|app|dev)"
    r"|nip\.io|sslip\.io|ui\.nabu\.casa|netbird\.(?:cloud|selfhosted)|cfargotunnel\.com"
    r"|(?:mshome|attlocal|myfritz|myunraid|mynetname|dynv6|dynu)\.net|(?:hopto|zapto)\.org"
    r"|(?:asuscomm|tplinkdns)\.com|(?:myds|dscloud|i234)\.me|quickconnect\.to|dedyn\.io"
    r"|keenetic\.(?:pro|link|name)|gradio\.live|onion|proxy\.runpod\.net"
)
# These end attribute names and file names as well.
_SHARED_SUFFIXES = r"local|home|internal|corp|lab|private|intra|tailnet|lxd|yerel"
_GENERIC_TOP = "com|org|net|edu|gov|mil|info|biz|dev|app|xyz|cloud|tech|online|site|email|example"
_GENERIC_TOP += "|test|invalid|arpa|box|club|space|network|systems|page|pro|zone|link|live|blog"
_TWO_LETTER_FILES = "py|md|sh|js|ts|rs|go|rb|gz|xz|db|so|pt|cc|cs|kt|ps|tf|id|el"
TOP_LEVEL = rf"(?:{_GENERIC_TOP}|(?!(?:{_TWO_LETTER_FILES})\b)[a-z]{{2}})"
_DOMAIN = rf"(?:[\w-]+\.)+(?:{TOP_LEVEL}|{_SURE_SUFFIXES}|{_SHARED_SUFFIXES})"

# A full stop with no space after it, or a constant.
_NO_HOST = r"[a-zçğıöşü]+\.[A-Z][a-z]+|[A-Z][a-z]\w+\.(?:HOME|LOCAL|INTERNAL|PRIVATE)"
_CODE_BEFORE = r"(?:\b(?:if|elif|not|return|import|package|while) | [-+*=]?= |\w\(|\{)$"
_CODE_AFTER = r" [-+*=!]?= | import |\["
PROMPT_AFTER = r":[~/]| ~"  # As in a shell's `me@lodos:~$`.
# What stands first in `self.local` or `jdk.internal.misc`.
_CODE_OWNERS = words(
    "self this cls super args opts options config conf cfg settings env os sys path threading "
    "user java jdk sun com org javax kotlin scala android rc jail window process props state ctx "
    "obj item request req res module exports package pkg color colour routes urls views catalina "
    "maven gradle spring werkzeug asgiref gevent dockerfile makefile docker-compose compose claude"
)
_SHARED_HOSTS = words(
    "localhost.localdomain host.docker.internal gateway.docker.internal host.containers.internal "
    "metadata.google.internal cluster.local svc.cluster.local kubernetes.default.svc.cluster.local"
)
_SCHEMES = (
    r"(?:https?|wss?|s?ftps?|ssh|smb|cifs|nfs|afp|tcp|udp|grpcs?|rtsp|mqtts?|rediss?|ldaps?|amqps?"
    r"|postgres(?:ql)?|mysql|mongodb|rsync|git|socks\w*|vnc|rdp)(?:\+\w+)?$"
)
AFTER_AT_IN_CODE = words(
    "latest next beta alpha stable canary main master head dev develop nightly lts edge rc "
    "sha256 sha512 npm workspace file link plt got temp top best all stock idle load"
)
_METRICS = words("pass hit hits recall precision ndcg mrr map maj avg cons acc success top")
_UNITS = r"\.(?:service|socket|timer|target|mount|slice|scope|path|device)$"
_LATEX = words(
    "frac dfrac boxed text times cdot alpha beta gamma theta lambda nabla sum sqrt left right "
    "hline end begin quad infty dots ldots cdots vdots sin cos log int"
)


def is_domain(text: str) -> bool:
    return bool(re.fullmatch(_DOMAIN, text))


def find_hosts(decoded: DecodedText) -> Iterator[Hit]:
    yield from _find_suffixes(decoded)
    yield from _find_in_urls(decoded)
    yield from _find_homes(decoded)
    if "@" in decoded.folded:
        yield from _find_logins(decoded)
    if "\\" in decoded.folded:
        yield from _find_shares(decoded)


def _in_code(decoded: DecodedText, start: int, end: int) -> bool:
    before = decoded.before(start)
    if re.search(r"(?:ur[il]|host\w*|server|addr\w*|endpoint|ssh|remote) = $", before):
        return False
    return bool(re.search(_CODE_BEFORE, before) or re.match(_CODE_AFTER, decoded.after(end)))


def _is_public(host: str) -> bool:
    return bool(re.search(r"^www\.|\.(?:edu|gov|ac|example)(?:\.[a-z]{2,3})?$", host))


def _find_suffixes(decoded: DecodedText) -> Iterator[Hit]:
    """`ambar.lan` and `gpu1.local`, but not `threading.local` or `.env.local`."""
    suffix = rf"\.(?=[a-z])(?<=[\w\]]\.)(?:({_SURE_SUFFIXES})|{_SHARED_SUFFIXES})(?![a-z0-9])"
    for found in decoded.matches(suffix):
        end = found.end()
        name = decoded.folded[decoded.reach_back(found.start(), r"\w.-") : end].lstrip(".-_")
        start = end - len(name)
        leading, after = decoded.before(start, 2), decoded.after(end)
        if start >= found.start() or name in _SHARED_HOSTS or after.startswith("("):
            continue
        first = name.partition(".")[0]
        if first in STAND_INS and first not in ("server", "host") and name.count(".") == 1:
            continue
        if re.fullmatch(_NO_HOST, decoded.text[start:end]):
            continue
        if found[1] and first not in ("self", "this"):
            yield Hit(start, end, "host")
        elif more := re.match(r"(?:[._-]\w+)+", after):
            # gpu.internal.acme.com is a host, and jdk.internal.misc is not.
            is_inner = re.fullmatch(rf"(?:\.[\w-]+)+\.{TOP_LEVEL}", more[0])
            if is_inner and first not in _CODE_OWNERS and not _is_public(name + more[0]):
                yield Hit(start, end + more.end(), "host")
        elif leading.endswith(("//", "@", "\\\\")) or re.match(r":\d{2,5}\b", after):
            yield Hit(start, end, "host")
        elif first not in _CODE_OWNERS and not re.search(r"(?<![*.])\.$", leading):
            looks_like_code = (
                "_" in name.split(".")[-2] or len(first) == 1 or _in_code(decoded, start, end)
            )
            is_code = looks_like_code and not re.search(r"-|[a-z]\d", name)
            yield Hit(start, end, "host", "cleared" if is_code else "plain")


def _find_in_urls(decoded: DecodedText) -> Iterator[Hit]:
    for found in decoded.matches(
        r"://(?:[^\s/@\"'<>]{1,200}@)?([^\W_][\w-]{0,62}+)(?!\.+\w|\.\.|…)"
    ):
        host = found[1]
        is_login = re.match(r":[^\s/@]*@", decoded.after(found.end()))
        if host in STAND_INS or host.isdigit() or host.startswith(("your", "my-")) or is_login:
            continue
        if re.search(_SCHEMES, decoded.before(found.start(), 24)):
            yield Hit(*found.span(1), "host")


def _find_logins(decoded: DecodedText) -> Iterator[Hit]:
    """E-mail addresses, and both sides of `user@host`."""
    for found in decoded.matches(
        r"@(?<=[\w\]]@)(?!\w@)([^\W_][\w-]{0,62}(?:\.[\w-]{1,63}){0,8}|\[)"
    ):
        at, end, host = found.start(), found.end(), found[1]
        start = decoded.reach_back(at, r"\w.+-")
        user = decoded.folded[start:at].lstrip(".+-_")
        start = at - len(user)
        before, after = decoded.before(start), decoded.after(end)
        if host == "[" or re.fullmatch(r"\d+(?:\.\d+){3}", host):
            is_private = host.startswith(("10.", "192.168.", "172.", "100.", "["))
            is_login = re.search(r"(?:\b(?:ssh|scp|rsync|sftp)\b.*|//)$", before)
            is_hidden = after.startswith(("host]", "address]"))
            if user and user not in STAND_INS and ((is_private and is_login) or is_hidden):
                yield Hit(start, at, "user", "worded")
        elif is_domain(host) and not after.startswith("("):
            is_example = user in STAND_INS and re.search(r"\b(?:example|domain|test)\b", host)
            is_file = re.search(_UNITS, host) or re.match(r"\dx\.", host)
            in_archive_link = re.search(r"https://[^\s?#]+\.[a-z]+/(?:[^\s?#]*/)?$", before)
            if user and user != "git" and not (is_example or is_file or in_archive_link):
                yield Hit(start, end, "email")
        elif certainty := _judge_login(decoded, start, at, end):
            if user and user not in STAND_INS:
                yield Hit(start, at, "user", certainty)
            if host not in STAND_INS:
                yield Hit(at + 1, end, "host", certainty)


def _judge_login(decoded: DecodedText, start: int, at: int, end: int) -> Certainty | None:
    """`me@lodos`, but not `pass@k`, `react@latest`, `checkout@v4` or `inputs@weights`."""
    user, host = decoded.folded[start:at], decoded.folded[at + 1 : end]
    before, after = decoded.before(start), decoded.after(end)
    if re.search(r"\b(?:ssh|scp|rsync|sftp|mosh)\b", before) and re.fullmatch(r"[\w-]+", host):
        return "worded" if len(host) < 3 or len(user) < 2 else "plain"
    is_reference = re.fullmatch(
        r"v?\d.*|[0-9a-f]{7,}|(?:i?q|b?f|fp|int|[bd])\d.*|.*[._].*|.{1,2}", host
    )
    is_measure = user in _METRICS or (is_product(user) and re.search(r"\d", user))
    is_unit = re.search(r"\b(?:systemctl|journalctl) ", before)
    if is_reference or is_measure or is_unit or host in AFTER_AT_IN_CODE or after.startswith("("):
        return None
    is_locale = re.fullmatch(r"[a-z]{2}_[A-Z]{2}", decoded.text[start:at])
    if (len(user) < 2 and not before.endswith("]")) or re.search(r"\w/$", before) or is_locale:
        return None
    is_code = _in_code(decoded, start, end) and not re.match(PROMPT_AFTER, after)
    return "cleared" if is_code else "plain"


def _find_homes(decoded: DecodedText) -> Iterator[Hit]:
    # Only Windows has spaces in a user's folder.
    name = r"(?:(?<=[:c]/users/)\w{1,32}(?: \w{1,32}){1,2}(?=/)|[^\W_][\w.-]{0,63})"
    for found in decoded.matches(rf"/(?:homes?|users|media(?=/[\w.-]+/))/({name})"):
        path = decoded.folded[decoded.reach_back(found.start(), r"\w./:-") : found.start()]
        # A link to a page called home, or a route such as /users/42, names nobody.
        is_route = decoded.text.startswith("/users", found.start()) and not path.endswith(
            (":", "/c")
        )
        is_absolute = re.search(r"(?:^|:|^-\w|:///*|file://[\w.-]*)(?:/[\w.-]+)*$", path)
        # Removable disks are mounted under their user's name; /media/usb is nobody's.
        is_disk = found[0].startswith("/media") and (
            path not in ("", "/run") or is_common(found[1])
        )
        if is_absolute and not is_route and not is_disk:
            yield from _user(found[1].rstrip(".-"), found.start(1))
    if "~" in decoded.folded:
        for found in decoded.matches(r"~(?<![\w~/]~)([a-z][a-z0-9_.-]{2,31})/"):
            yield from _user(found[1], found.start(1))


def _find_shares(decoded: DecodedText) -> Iterator[Hit]:
    """The user in a Windows home folder, and the host in a UNC path."""
    name = r"[^\W_][\w.-]{0,63}"
    for found in decoded.matches(
        rf"\\(?:users|homes?|kullanicilar)\\+({name}(?: {name}){{1,2}}(?=\\)|{name})"
    ):
        yield from _user(found[1].rstrip(".-"), found.start(1))
    # Twice as many backslashes before the host as after it, however often they were escaped.
    for found in decoded.matches(rf"\\(?<![\w\\:}})]\\)(\\{{1,7}})({name})(\\{{1,4}})[\w$]"):
        is_share = len(found[1]) + 1 == 2 * len(found[3]) and len(found[2]) > 2
        if is_share and found[2] not in _LATEX | STAND_INS:
            yield Hit(*found.span(2), "host")


def _user(name: str, start: int) -> Iterator[Hit]:
    if name not in STAND_INS and not re.fullmatch(r"your.*|\d+|.*\.(?:html?|md|php|png|svg)", name):
        yield Hit(start, start + len(name), "user")
