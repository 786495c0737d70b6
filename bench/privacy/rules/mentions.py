"""Hosts, users and e-mail addresses that only a command, an error or a label gives away."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Hit, Kind
from bench.privacy.words import MACHINE, MAKINE, STAND_INS, is_common, is_product

_NAME = r"([a-z][a-z0-9-]{1,62}+)(?![\w(]|\.\w|://)"
_NUMBERED = r"(?=[a-z]+-?\d|[a-z]+-[a-z])" + _NAME
_USER = r"([a-z][\w-]{1,31}+(?:\.[a-z]{2,20}+)?)(?![\w(\[]|\.\w)"
_OPENING = r"[\"'`*]{0,2}"
_IS = rf"{_OPENING}(?: ?[:=] ?| is | was | ?\| ){_OPENING} ?"
# Turkish puts the verb last, so a lone word after "adı" may be one.
_ADI = rf"(?:adi|adim|ismi)(?:: | (?=[\"'`]|\S+ (?:idi|olan|olarak)|\S*\d)){_OPENING}"
_REMOTE = r"(?:ssh|mosh|sftp|ssh-copy-id|ping|nslookup|traceroute|telnet)"
_OPTION = r"(?:-[bcdijlopw] [^\s-]\S{0,99} |-\w+ )"
_PORTS = r"(?:11434|50052|8006|8080|8123|8443|9090|9100|9400|9835)\b"

# Each row has what is named, some cues, and a pattern whose first group is the name.
# The pattern is tried only if the text holds one of the cues, which saves most of the time.
_Rule = tuple[Kind, str, str]

# Whatever stands here is a name.
_SURE: tuple[_Rule, ...] = (
    ("host", "linux darwin", rf"(?:linux|darwin) {_NAME} \d+\.\d+\.\d+\S* (?:#\d|darwin)"),
    ("host", "host", rf"host(?<![a-z]host)(?:name)?[\"']?(?:=|: | = | ?\| )[\"'`]?{_NUMBERED}"),
    ("host", "host", rf"host(?<![a-z]host)(?:name)?[\"']?(?:=|: | = )[\"']{_NAME}[\"']"),
    ("host", "host", rf"(?:hostname: |resolve host(?:name|:) |_host=|--host[ =]){_NAME}"),
    ("host", "host", rf"(?:unknownhostexception: |unknown host:? (?=\S+$)){_NAME}"),
    ("host", "dial getaddr enotf", rf"(?:dial tcp:? (?:lookup )?|enotfound |eai_again ){_NAME}"),
    ("host", "connect", rf"connect(?:ion)? to (?:host )?{_NAME} (?:port \d|closed\b)"),
    ("host", "permanently authenticity", rf"(?:permanently added|authenticity of host) '{_NAME}"),
    ("host", "ssh ping lookup", rf"\b{_REMOTE} {_OPTION}{{0,6}}+{_NUMBERED}"),
    ("host", "ssh", rf"\bssh [^\n]{{0,80}}?-j {_NAME}(?!@)"),
    ("host", "scp rsync mount",
     rf"\b(?:scp|rsync|mount)\b[^\n]{{0,120}}? (?://(?=[\w-]+/)|(?=[\w-]+:(?:[/~]|\w+/))){_NAME}"),
    ("host", "unc", rf"\?\\+unc\\+{_NAME}"),
    ("host", "/", rf"(?<![\w./:-]){_NAME}:\d{{4,5}}/[a-z]"),  # A model's registry.
    ("host", "://", rf"\w://{_NAME}:\d{{2,5}}\b"),
    ("host", ":11434", rf"(?<![\w./-]){_NAME}:11434\b"),
    ("host", "//", rf"(?<![^\s`(])//{_NAME}/[\w$]"),
    # Names that a device gives itself, from its MAC address, its owner or chance.
    ("host", "shelly tasmota esp",
     r"\b((?:shelly|tasmota|esp)[a-z0-9-]{0,24}[-_](?=[a-f]{0,11}\d)(?:[0-9a-f]{6}){1,2})\b"),
    ("host", "top- win-", r"\b((?:desktop|laptop|win)-(?=[a-z]{0,10}\d)[a-z0-9]{7,11})\b(?!-)"),
    ("host", "-mac -mbp -imac",
     r"(?<![\w/-])([a-z]{2,20}(?:s|[iu]n)-(?:macbook|mbp|imac|mac)(?:-(?:pro|air|mini|studio))?)"
     r"(?![\w-])"),
    ("user", "uid=", r"\b[ug]id=\d{4,}\(([\w.-]+)\)"),
    ("user", "settings\\", r"documents and settings\\+(\w[\w.-]*)"),
    ("user", "pytest-of-", r"pytest-of-([\w.-]+)"),
    ("email", "[at] (at) {at}",
     r"(?<![\w.+-])([\w.+-]{1,64} ?[\[({]at[\])}] ?[\w-]{1,63}"
     r"(?:(?:\.| ?[\[({]dot[\])}] ?| dot )[a-z]{2,20}){1,3})"),
)  # fmt: skip

# Prose can put an ordinary word here too.
_LIKELY: tuple[_Rule, ...] = (
    ("host", "name", rf"\b{MACHINE}(?:'s)?[ _-]?name{_IS}{_NAME}"),
    ("host", "named called", rf"\b{MACHINE},? (?:is )?(?:named|called) {_OPENING}{_NAME}"),
    ("host", "host machine server box node rig nas vm",
     rf"\b{MACHINE} {_OPENING}(?=[\w-]{{2,40}}(?:-\d|[a-z-]0)\d?(?![\w-])){_NAME}"),
    ("host", "adi ismi", rf"\b{MAKINE}\w{{0,6}} {_ADI}{_NAME}"),
    ("host", "adli isimli adinda", rf"\b{_NAME}{_OPENING} (?:adli|isimli|adindaki) {MAKINE}"),
    ("host", "makine sunucu", rf"(?<![\w.-]){_NUMBERED}{_OPENING} (?:makinesi|sunucusu)"),
    ("host", "host node instance", rf"\b(?:node(?:name)?|instance|hosts)(?:=\"|: ){_NUMBERED}"),
    ("host", "host", rf"(?m)^[ \t]*host(?:name)? {_NAME}[ \t]*$"),
    ("host", "ssh mosh sftp ping lookup trace telnet",
     rf"(?m)(?:(?:`|[$#%] |\b(?:run|just|type|try|do) ){_REMOTE} {_OPTION}{{0,6}}+"
     rf"|\b{_REMOTE} (?:{_OPTION}{{1,6}}+|(?=[\w-]+(?: ['\"]| ile | yaz))|(?:in)?to (?=\S+\d))"
     rf"|^{_REMOTE} (?=[\w-]+$)){_NAME}(?!@)"),
    ("host", ":", rf"(?<![\w./:-]){_NAME}:(?:{_PORTS}|\d{{4,5}}/(?:v1|api|metrics)\b)"),
    ("host", "endpoint target url addr server",
     rf"(?:endpoint|target|url|addr(?:ess)?|server)s?{_IS}{_NAME}:\d{{2,5}}\b"),
    ("host", "host", rf"\bhost(?: ?name)? [\"']{_NAME}[\"']"),
    ("host", "ssh", rf"\bssh(?:'?e?d|ing)? (?:in ?|on)to {_NAME}"),
    ("host", "curl wget", rf"\b(?:curl|wget) (?:-\w+ ){{0,4}}{_NAME}:\d{{2,5}}\b"),
    ("host", ":/", rf"(?<![\w./:$-])(?<!-v )(?<!- ){_NAME}:/(?:volume\d|mnt|srv|export|tank|home)"),
    ("host", "[address]", rf"(?m)^\[address\][ \t]+(?:\[host\][ \t]+)*{_NAME}(?:[ \t]{{2}}|\t|$)"),
    ("host", "[address]", rf"(?<![\w.-]){_NUMBERED} \(\[address\]\)"),
    ("user", "user login",
     rf"\b(?:user[ _]?name|login){_OPENING}(?:: | is |=(?=[\"'])){_OPENING}{_USER}"),
    ("user", "named called", rf"\b(?:user|account) (?:named|called) {_OPENING}{_USER}"),
    ("user", "_user", rf"_user(?:name)?(?:=|: )[\"']?{_USER}"),
    ("user", "kullanici", rf"\bkullanici {_ADI}{_USER}"),
    ("user", "logged signed", rf"\b(?:logged|signed) in as {_OPENING}{_USER}"),
    ("user", "sudo ssh chown usermod",
     rf"\b(?:sudo -u|ssh (?:-\w \S+ ){{0,3}}-l|usermod -a?g \S+|chown (?:-r )?(?=\S+:)) ?{_USER}"),
    ("user", "chown", rf"\bchown (?:-r )?\[user\]:{_USER}"),
    ("user", "user", rf"(?m)^[ \t]*user[= ]{_USER}[ \t]*$"),
    ("user", "rw r-", rf"(?<!\S)[-dl][-rwxst]{{9}}[.+@]? +\d+ +(?:\[user\] +)?{_USER}"),
)  # fmt: skip

_BY_CUE = [(cue, rule) for rule in _SURE + _LIKELY for cue in rule[1].split()]
_TERM = r"^(?:key|port|lookup|str(?:ing)?$)|-(?:based|only|side|like)$"


def find_mentions(decoded: DecodedText) -> Iterator[Hit]:
    cued = [rule for cue, rule in _BY_CUE if cue in decoded.folded]
    for rule in dict.fromkeys(cued):
        kind, _, pattern = rule
        for found in decoded.matches(pattern):
            if _is_name(found[1]) and (rule in _SURE or not _is_word(found[1])):
                yield Hit(*found.span(1), kind, "worded")


def _is_name(name: str) -> bool:
    is_hardware = is_product(name) and not name.isalpha()
    is_stand_in = name in STAND_INS or name.startswith(("your", "my-", "my_"))
    return not (is_stand_in or is_hardware or re.search(_TERM, name))


def _is_word(name: str) -> bool:
    is_inflected = re.fullmatch(r"[a-z]{3,}(?:ed|ing|ly|tions?|able)", name)
    return is_common(name) or bool(is_inflected)
