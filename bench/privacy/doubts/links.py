"""Links that may lead to the owner's own services or shared files."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.doubts.codes import is_key
from bench.privacy.rules.hosts import TOP_LEVEL
from bench.privacy.words import is_public_site, word_list, words

# First labels of an address that anyone may visit.
_PUBLIC_LABELS = words(
    "www docs doc blog wiki forum forums community discuss developer developers dev help support "
    "learn news download downloads en tr research repo pool mirror engineering "
    "security manual store shop static cdn pubs get dl charts packages pkgs apt releases"
)
_PATH = r"[/?#][^\s\"'`<>)\]|]*"
_LINK = (
    rf"(?<![\w@.-])(?P<scheme>https?://)?(?P<host>(?:[a-z0-9-]{{1,63}}\.){{1,8}}(?:{TOP_LEVEL}|(?:sh|so)(?=/)))"
    rf"(?![\w(-]|\.\w)(?P<port>:\d{{2,5}})?(?P<path>{_PATH})?"
)
_LINK_TO_A_HIDDEN_HOST = rf"\[(?:host|address)\](?::\d{{2,5}})?(?P<path>{_PATH})"
# Anyone who has such a link can open what it leads to.
_SHARING_LINK = (
    r"(?:docs|drive|meet)\.google\.com/|photos\.app\.goo\.gl/|dropbox\.com/s|1drv\.ms/|mega\.nz/"
    r"|sharepoint\.com/|notion\.s(?:o|ite)/|zoom\.us/j/|discord(?:\.gg|\.com/invite)/|t\.me/\+"
    r"|chat\.whatsapp\.com/"
    r"|(?:hc-ping\.com|ntfy\.sh|pastebin\.com|we\.tl|quickconnect\.to|gist\.github\.com)/."
    r"|/(?:s|share|shared|invite|join|snapshot|public-dashboards|admin/invite|a)/[\w-]{10}"
)
# A name in code, such as logging.root.info, ends like a domain.
_ENDINGS_IN_CODE = words("info test app to is in at")


def find_private_links(decoded: DecodedText) -> Iterator[tuple[int, int]]:
    for link in decoded.matches(_LINK):
        if _is_private(link, decoded):
            yield link.span()


def find_keys_in_paths(decoded: DecodedText) -> Iterator[tuple[int, int]]:
    """Hiding a link's host leaves its path, which may hold the key that opens it."""
    for link in decoded.matches(_LINK_TO_A_HIDDEN_HOST):
        offset = link.start("path")
        path = decoded.text[offset : link.end("path")].rstrip(".,;:")
        for part in re.finditer(r"[^/?&=#]+", path):
            names_a_hook = path.endswith(("/webhook/", "/hooks/"), 0, part.start())
            if names_a_hook or is_key(part[0]):
                yield offset + part.start(), offset + part.end()


def without_links(folded: str) -> str:
    """The text with spaces in place of each link, so that all positions stay."""
    return re.sub(_LINK, lambda link: " " * len(link[0]), folded)


def _is_private(link: re.Match[str], decoded: DecodedText) -> bool:
    """A link for sharing, or one to a service under a domain that may be the owner's."""
    host = link["host"]
    if re.search(_SHARING_LINK, link[0]):
        return True
    if is_public_site(host):
        return False
    path = decoded.text[link.start("path") : link.end("path")] if link["path"] else ""
    if link["port"] or any(map(is_key, re.split(r"[/?&=#]", path))):
        return True
    # An ending such as .com.tr counts as one label.
    labels = re.sub(r"\.(?:com|net|org|co|gen|web)\.[a-z]{2}$", ".top", host).split(".")
    if labels[-2] in word_list("trade"):
        return False  # A project's own domain.
    if re.search(r"..(?:lab|home|house|nas|family|ailesi)$", labels[-2]):
        return True
    is_code = not link["scheme"] and labels[-1] in _ENDINGS_IN_CODE
    return len(labels) > 2 and labels[0] not in _PUBLIC_LABELS and not is_code
