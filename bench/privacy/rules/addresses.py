"""IP addresses, told from versions, Turkish thousands and slices."""

import ipaddress
import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Certainty, Hit
from bench.privacy.words import words

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = (  # 10/8, 192.168/16, 169.254/16, 172.16/12 and the tailnets' 100.64/10.
    rf"1(?<!\d1)(?:0\.{_OCTET}|92\.168|69\.254|72\.(?:1[6-9]|2\d|3[01])"
    rf"|00\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.{_OCTET}\.(?:{_OCTET}|x{{1,3}}\b|\*)"
)
# The ranges' own names, and the address that every cloud shares, describe nobody's network.
_EVERYONES = r"(?:10\.0\.0\.0/8|172\.16\.0\.0/12|(?:192\.168|169\.254)\.0\.0/16|100\.64\.0\.0/10"
_EVERYONES += r"|169\.254\.169\.254|100\.100\.100\.100|fd00::/8|fc00::/7|fe80::/(?:10|64))(?!\d)"

_OTHER_VERSIONS = r"(?:v?\d[\w.-]*[\s,]*(?:and|or|to|through|ve|ile|veya|[-–/])?\s+)*"
_GAP = rf"[\s\"'`*:=(|_-]*(?:(?:is|was|from|of)\s+)?{_OTHER_VERSIONS}$"
_CALLED_A_VERSION = rf"(?<![a-z])(?:versions?|ver\.?|surum\w*|versiyon\w*){_GAP}|(?:\bv|\w==)$"
_VERSION_BEFORE = (
    r"\b(?:releases?|builds?|firmware|drivers?|surucu\w*|v?bios|prior to|(?:earli|old|new)er than"
    r"|(?:fixed|patched|introduced)(?: in)?|before|(?:up|down)grad\w+ (?:\w+ )?(?:to|from)"
    r"|tensorrt|cudnn|cuda|cublas|curand|cufft|nccl|weblogic(?: server)?|oracle|derby|db2"
    rf"|websphere|big-ip|pan-os|sonicos|windows|tomcat|jetty|chrom\w+|edge|opera){_GAP}"
    r"|(?:[~<>]=\s?|\s<\s?|[≤≥]\s?|pkg:\S+@|\w:[a-z][\w.-]*:)$"
)
_VERSION_AFTER = (
    r"[`*]*(?:'\w+)?\s+(?:surum|versiyon|(?:and|or) (?:earlier|later|newer|older|below|above)"
    r"|ve (?:once|sonra|uzeri\b|alti)|oncesi|release\b)"
    r"|\.\d|[-+~._]?(?:final|release|rc\d|beta|alpha|cuda|cp3|ubuntu\d|deb\d|post\d|dev\d)"
    r"|[-\w.+~]*\.(?:jar|whl|deb|rpm|exe|msi)\b"
)
_UNIT_AFTER = r"(?:,\d+)?\s*(?:ba?yte?|b\b|token|param|adet|tl\b|₺|lira|kisi|kez|ns\b|flop)"
_ADDRESS_WORDS = (
    r"(?<![a-z])(?:ip(?:v4)?|inet|host\w*|addr\w*|adres\w*|[a-z]{0,8}server|sunucu\w*|gateway|dns"
    r"|nas|rpc|subnet|v?lan|vpn|ping|ssh|scp|curl|wget|telnet|dial|tcp|udp|port\w{0,4}|proxy|listen\w*|bind"
    r"|connect\w*|baglan\w*|(?:un)?reach\w*|eris\w*|peer|client|node|machine|makine\w*|rig|box"
    r"|\w*met(?:er|re)\w*|plug|priz\w*|route\w*|via|uzerinden|down|timed out|refused)(?![a-z])"
)
_CALLED_AN_ADDRESS = (
    r"(?:(?<![a-z])(?:ip(?:v4)?|address|adres\w*|vps|wan|endpoint)(?:'\w+)?(?: (?:is|was|at|now))*"
    r"[ :=`*(]+|(?:https?|ssh)://|\b(?:ssh|scp|rsync) (?:.*@)?)$"
)
_RESOLVERS = words("1.1.1.1 1.0.0.1 8.8.8.8 8.8.4.4 9.9.9.9 208.67.222.222 1.2.3.4")
_SHARED_IPV6 = ("2001:db8:", "2001:0db8:", "2606:4700:4700", "2001:4860:4860")


def find_addresses(decoded: DecodedText) -> Iterator[Hit]:
    for found in decoded.matches(_IPV4 + r"(?!\d)"):
        if certainty := _judge_ipv4(decoded, found):
            yield Hit(*found.span(), "address", certainty)
    # As routers' pages pad them.
    for found in decoded.matches(r"192\.168\.(?=0\d|\d+\.0\d)[0-2]\d\d\.[0-2]\d\d(?!\.?\d)"):
        if not re.match(_UNIT_AFTER, decoded.after(found.end())):
            yield Hit(*found.span(), "address", "worded")
    # As DHCP servers, clouds and file names write them.
    for found in decoded.matches(r"1(?<!\d1)(?:92|72|0|00)([-_])\d{1,3}\1\d{1,3}\1\d{1,3}(?!\d)"):
        dotted = found[0].replace(found[1], ".")
        named = re.search(r"\b(?:ip|dhcp|host|pc|node)[-_]$", decoded.before(found.start(), 8))
        if re.fullmatch(_IPV4, dotted) and (named or dotted.startswith("192.168.")):
            yield Hit(*found.span(), "address")
    yield from _find_ipv6(decoded)


def find_outside_addresses(decoded: DecodedText) -> Iterator[Hit]:
    """A public address may be the owner's too, unless it is one that everybody uses."""
    for found in decoded.matches(rf"(?<![\w.])(?:{_OCTET}\.){{3}}{_OCTET}(?!\.?\w)"):
        address = ipaddress.IPv4Address(found[0])
        is_someones = address.is_global and not address.is_multicast and found[0] not in _RESOLVERS
        if is_someones and _reads_as_address(decoded, found):
            yield Hit(*found.span(), "address", "worded")


def _reads_as_address(decoded: DecodedText, found: re.Match[str]) -> bool:
    before, after = decoded.before(found.start()), decoded.after(found.end())
    if re.search(_CALLED_AN_ADDRESS, before) or re.match(r":\d{2,5}\b|\S* (?:ip )?adres", after):
        return True
    if re.search(f"{_CALLED_A_VERSION}|{_VERSION_BEFORE}", before):
        return False
    # A version starts with a small number or has a zero in it, and thousands come in threes.
    first, *rest = found[0].split(".")
    is_number = "0" in rest or all(len(part) == 3 for part in rest)
    return int(first) > 32 and not is_number and not re.match(_VERSION_AFTER, after)


def _judge_ipv4(decoded: DecodedText, found: re.Match[str]) -> Certainty | None:
    """For four numbers in a private range. None if they are nobody's address."""
    value, before, after = found[0], decoded.before(found.start()), decoded.after(found.end())
    if re.search(r"\d\.$", before) or re.match(_EVERYONES, value + after):
        return None
    # A port follows after a colon or, in tcpdump's lines, after a dot.
    if re.match(r":\d|\.\d{4,5}\b|/[1-3]?\d\b", after) or re.search(
        r"(?://|\\\\|::ffff:)$", before
    ):
        return "plain"
    thousands = re.fullmatch(r"\d+(?:\.\d{3}){3}", value)
    if re.search(_CALLED_A_VERSION, before) or (thousands and re.match(_UNIT_AFTER, after)):
        return "cleared"
    # Only 10.x is a likely version, and not the way that most small networks start.
    if not value.startswith("10.") or re.match(r"10\.(?:0\.[01]|1\.1|10\.10)\.[1-9x*]", value):
        return "undecided" if re.search(_VERSION_BEFORE, before) and value[2] == "." else "plain"
    if re.search(_VERSION_BEFORE, before) or re.match(_VERSION_AFTER, after):
        return "cleared"
    sentence = " ".join(decoded.sentence(*found.span()))
    if re.search(_ADDRESS_WORDS, sentence) or re.search(r"(?:\b(?:at|on) |@)$", before):
        return "plain"
    if value.endswith(("x", "*")):
        return "cleared"
    return "plain" if int(value.split(".")[1]) >= 32 and not thousands else "undecided"


def _find_ipv6(decoded: DecodedText) -> Iterator[Hit]:
    # A first group of four digits rules out `a[::2]` and times. A global address counts too: its
    # prefix is the owner's own.
    first = r"(?<=(?:f[cd][0-9a-f]{2}|fe[89a-f][0-9a-f]|[23][0-9a-f]{3}):)(?<![0-9a-f]{5}:)"
    rest = r"(?:[0-9a-f]{0,4}:){1,7}[0-9a-f]{0,4}(?![0-9a-z])"
    for found in decoded.matches(f":{first}{rest}"):
        start = found.start() - 4
        value = decoded.folded[start : found.end()]
        value = value if value.endswith("::") else value.removesuffix(":")
        try:
            ipaddress.IPv6Address(value)
        except ValueError:
            continue
        is_slice = re.fullmatch(r"\d+::\d*", value)
        is_shared = value.startswith(_SHARED_IPV6) or re.match(_EVERYONES, decoded.after(start))
        if decoded.starts_word(start) and not (is_slice or is_shared):
            yield Hit(start, start + len(value), "address")
