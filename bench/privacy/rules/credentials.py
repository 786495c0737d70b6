"""Passwords, keys and tokens, told from the code that handles them."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Hit
from bench.privacy.words import STAND_INS, is_product, words

# What a token starts with, before its first `_` or `-`. Searching for that separator is quick.
_ISSUERS = {
    "_": ("hf", "ghp", "gho", "ghs", "ghu", "ghr", "github", "gsk", "npm", "sk", "r8", "dckr"),
    "-": ("sk", "glpat", "xoxb", "xoxp", "xoxa", "tskey", "nvapi", "pypi", "xai", "pplx", "tvly"),
}
# These are matched with their letter case.
_SHAPES = (
    r"A(?:[KS]IA[0-9A-Z]{16}\b|Iza[\w-]{35}|GE-SECRET-KEY-1[0-9A-Z]{50,}"
    r"|AAA(?:B3NzaC1|C3NzaC1|E2VjZHNh)[\w+/]{20,}=*)",
    r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:(?:\s|\\+[nr])++[\w+/=]{16,}+)*+(?:[^-]{0,200}-----END [A-Z ]{1,40}-----)?",
)
# Text that holds none of these is not searched for a key's name.
_KEY_CUES = {"log in"} | words(
    "pass pwd secret token key parola sifre anahtar auth psk signature credential login"
)
# The first group is for the names of passwords, which may be short and plain.
_KEYS = (
    r"(pass(?:word|wd|phrase)|(?<=[_/-])pass(?=[:=])|(?<=_)pass|pwd|parola(?:si|m)?|sifre(?:si|m)?|psk)"
    r"|secret|token|(?:api|access|secret|private|auth|preshared|license|master)[ _-]?key"
    r"|(?<=[?&])(?:key|auth|sig)|(?<=-)signature|anahtari?"
)
_ASSIGNED = (
    rf"(?:{_KEYS})[\"'*`]{{0,3}}(?P<joint> ?[:=] ?| is | was | \| | )[*]{{0,2}} ?"
    r"(?:(?P<quote>[\"'`])(?P<quoted>[^\"'`\n]{4,500})(?P=quote)|(?P<bare>[^\s\"'`&,;<>]{4,500}))"
)
# Commands, headers and formats in which the group is always a secret.
_IN_PLACE = (
    r"authorization[\"']?[:=] ?[\"']?(?:basic|bearer|token) ([\w.~+/=-]{6,})",
    r"curl\b[^\n]{0,200}? (?:-u|--user) [\"']?([^\s:]{1,64}:[^\s\"']+)",
    r"-auth[ =][\"']?([\w.-]{1,64}:[^\s\"']+)",
    r"sshpass -p ?[\"']?([^\s\"']+)",
    r"(?:mysql\w*|mariadb) [^\n]{0,100}?(?<= )-p[\"']?([^\s\"'`]{4,})",
    r"(?:docker login|mosquitto_[ps]ub|redis-cli) [^\n]{0,100}?(?<= )-[pa] ([^\s`]{6,})",
    r"(?<!\d)(\d{8,10}:aa[\w-]{33})",  # Telegram's bots.
    r"(\$(?:2[aby]|[56y]|apr1|argon2id)\$[\w$./=,+]{20,})",  # Password hashes.
    r"\blogin ([0-9a-f]{32,})\b",
    r"cookie: [\w.-]{1,64}=([^\s\"']{12,})",
    r"/(?:webhooks?|hooks\.slack\.com/services)/((?=[a-z/_-]{0,40}\d)[\w/-]{20,})",
)
_ABOUT_A_PASSWORD = (
    r"(?:pass(?:word|wd|phrase|(?<=, pass))|parola|sifre(?!l[ei])|credentials|log ?in)[\w']*"
    r"(?:(?: \S+){0,5}?(?: is| was| to| /|:))?[ \"'`*(]+$"
)
_CHOSEN_PASSWORD = r"(?:\w+/)?[^\W\d_]{3,}[.!_]?\d{2,}\w*[!?#$]*|\w+[!#$]\w*\d\S*"
_ABOUT_A_KEY = r"(?<![a-z])(?:keys?|token|secret|credentials?|auth|anahtar\w*|jeton\w*)(?![a-z])"
_ABOUT_A_HASH = r"sha|md5|hash|digest|commit|checksum|fingerprint|ozet|cache|\bid\b"
_NO_SECRET = (
    r"[$<{%(\[].*|.*(?:your|example|changeme|placeholder|redacted|dummy|xxx|\*\*\*|\.\.\.|…).*"
    r"|none|null|true|false|empty|required|string|secret|password"
    r"|os\.environ\S*|localhost\S*|ollama|lm-studio|not-needed"
    r"|(?:sk-)?no-key.*|(?:[a-z_ -]*[_ -])?(?:key|token|password|secret)[:?]? ?"
)


def find_credentials(decoded: DecodedText) -> Iterator[Hit]:
    for separator, issuers in _ISSUERS.items():
        behind = "|".join(f"(?<={issuer}.)" for issuer in issuers)
        for found in decoded.matches(rf"{separator}(?=[\w-]{{20}})(?:{behind})[\w-]++"):
            start = decoded.reach_back(found.start(), "a-z0-9")
            issuer, token = (
                decoded.folded[start : found.start()],
                decoded.text[found.start() : found.end()],
            )
            if issuer in issuers and _is_random(token) and "xxxxxx" not in token.lower():
                yield Hit(start, found.end(), "secret")
    for shape in _SHAPES:
        for found in re.finditer(shape, decoded.text):
            yield Hit(*found.span(), "secret")
    if "@" in decoded.folded:
        for found in decoded.matches(r"://([^\s/:@\"'<>]{0,100}:([^\s/\"'<>]{1,200}))@(?=[\w\[])"):
            if not re.fullmatch(_NO_SECRET + "|pass|pwd", found[2]):
                yield Hit(*found.span(1), "secret")
    for found in decoded.matches(r"bearer ([\w.~+/=-]{8,}+)"):
        if _has_digits_and_letters(found[1]) and not re.fullmatch(_NO_SECRET, found[1]):
            yield Hit(*found.span(1), "secret")


def find_assigned_credentials(decoded: DecodedText) -> Iterator[Hit]:
    """A value that its name gives away, as in `password: ...` or `--api-key ...`."""
    if any(cue in decoded.folded for cue in _KEY_CUES):
        for found in decoded.matches(_ASSIGNED):
            group = "quoted" if found["quote"] else "bare"
            start, value = found.start(group), found[group]
            value = value if found["quote"] else value.rstrip(".)]}\\*")
            if _is_secret(decoded, found, decoded.text[start : start + len(value)]):
                yield Hit(start, start + len(value), "secret", "worded")
        yield from _find_in_sentences(decoded)
    # Many services put a few letters of their own before a token.
    for found in decoded.matches(r"(?<![\w/.=-])[a-z]{2,8}_([a-z0-9]{24,}+)[\w-]*+(?![./]\w)"):
        if is_jumbled(decoded.text[found.start(1) : found.end(1)]):
            yield Hit(*found.span(), "secret", "worded")
    for pattern in _IN_PLACE:
        for found in decoded.matches(pattern):
            if not re.fullmatch(_NO_SECRET + "|pass", found[1].rpartition(":")[2]):
                yield Hit(*found.span(1), "secret", "worded")


def _find_in_sentences(decoded: DecodedText) -> Iterator[Hit]:
    """A value that no person would write, in a sentence about a key or a password."""
    for found in decoded.matches(r"(?<![^\s\"'`(*=:])[^\s\"'`()*,;=:&]{7,200}+={0,2}"):
        start = found.start()
        value = decoded.text[start : found.end()].rstrip(".")
        before, after = decoded.sentence(start, start + len(value), 50)
        if re.search(_ABOUT_A_PASSWORD, before):
            is_secret = is_jumbled(value) or bool(re.fullmatch(_CHOSEN_PASSWORD, value))
        elif re.search(_ABOUT_A_KEY, f"{before} {after}"):
            is_hex = re.fullmatch(r"[0-9a-f]{32,}|[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}", value)
            is_secret = (len(value) >= 20 and is_jumbled(value)) or bool(
                is_hex and re.search(_ABOUT_A_KEY, before) and not re.search(_ABOUT_A_HASH, before)
            )
        else:
            continue
        if is_secret and not value.startswith("//") and not is_product(value.lower()):
            yield Hit(start, start + len(value), "secret", "worded")


def is_jumbled(value: str) -> bool:
    """Whether its letter case changes more often than that of a name in code does."""
    longest = max(re.split(r"[\W_]", value), key=len)
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]|\d+", longest)
    is_mixed = not (longest.islower() or longest.isupper() or longest.isdigit())
    return is_mixed and len(longest) >= 8 and len(longest) < 2.6 * len(pieces)


def _has_digits_and_letters(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search(r"[^\W\d_]", value))


def _is_random(value: str) -> bool:
    """Some stretch of it is too long to be a word of an identifier."""
    longest = max(re.split(r"[_-]", value), key=len)
    is_mixed = not (value.islower() or value.isupper())
    return len(longest) >= 20 or (len(longest) >= 10 and is_mixed)


def _is_secret(decoded: DecodedText, found: re.Match[str], value: str) -> bool:
    """Whether the value in a match of `_ASSIGNED` is a secret, and not code or the next word."""
    if len(value) < 4 or re.fullmatch(_NO_SECRET, value.lower()) or value.lower() in STAND_INS:
        return False
    before = decoded.before(found.start(), 24)
    is_flag = re.search(r"--[a-z-]*$", before)
    if re.search(r"(?:[eb]os|pad|unk|sep|cls|stop|next|first|last|per|mask)[_ -]$", before):
        return False
    is_expression = re.match(
        r"[A-Za-z_][\w.]*[(\[]|[a-z_]+\.[a-z_.]+$|[A-Z]+(?:_[A-Z]+)+$|[/~]", value
    )
    if is_expression and not found["quote"]:
        return False
    is_password = bool(found[1])
    if found["joint"].strip() not in (":", "=") and not is_flag:
        # In prose, only the value's own look tells it from the next word.
        is_odd = _has_digits_and_letters(value) and not re.match(
            r"c[vw]e-|sha-?\d|\d+-[a-z]", value.lower()
        )
        return is_odd and not re.search(" |://", value) and len(value) >= (6 if is_password else 16)
    is_setting = found["joint"] == "=" and decoded.text[found.start()].isupper()
    is_named = is_password or not found[0].startswith("token") or before.endswith(("_", "-"))
    if is_named and (found["quote"] or is_flag or is_setting):
        return is_password or " " not in value
    if is_password:
        # A lone word after a colon is a password; the start of a sentence, or a variable, is not.
        is_alone = found["joint"] != " = " and not re.match(r"[ ,)]", decoded.after(found.end(), 1))
        return not re.fullmatch(r"[^\W\d]+", value) or (is_alone and found[0][-1] not in ".)")
    return (
        " " not in value
        and len(value) >= 8
        and (_has_digits_and_letters(value) or is_jumbled(value) or len(value) >= 20)
    )
