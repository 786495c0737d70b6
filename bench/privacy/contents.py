"""The text that a reader could get out of a file, be it a page, an archive or a picture."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from bench.files import MAX_FILE_BYTES

_PRIVATE_BY_NAME = {
    "log": r"\.log(?:\.\d+)?(?:\.gz)?$",
    "database": r"\.(?:duckdb|sqlite3?|db|wal)(?:\.gz)?$",
    "configuration": r"/bench\.toml$",
}
_PRIVATE_BY_START = {
    "database": rb"(?s).{8}DUCK|SQLite format 3",
    "journal": rb'\{[^\n]{0,200}?"record": ?"(?:header|sample|verdict|rescoring|exclusion|watts)"',
}
_MARKUP = (".html", ".htm", ".svg", ".xml")
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".avif", ".tif", ".tiff")
_PRINTABLE_AS_X = bytes.maketrans(bytes(range(32, 127)), b"x" * 95)
_PNG_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")
_HIGHLIGHTED_CODE = rb"<code\b[^<]*+<(?=span|a )(?:[^<]++|<(?!/?code))*+"


class NeverPublished(Exception):
    """The file may not be published, whatever its text. The message says what it is."""


def readable_content(path: str) -> bytes:
    """A file's text as UTF-8, with its lines in place."""
    name = path.lower()
    for kind, pattern in _PRIVATE_BY_NAME.items():
        if re.search(pattern, name):
            raise NeverPublished(kind)
    content = _unpacked(path)
    if len(content) > MAX_FILE_BYTES:
        raise NeverPublished(f"file over {MAX_FILE_BYTES >> 20} MB")
    for kind, start in _PRIVATE_BY_START.items():
        if re.match(start, content):
            raise NeverPublished(kind)

    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content.decode("utf-16", errors="replace").encode()
    if b"\0" in content:
        texts = _stretches_of_text(content)
        if name.endswith(_PICTURES):
            texts += _picture_metadata(content)
        return b" ".join(texts)
    if name.endswith(".json"):
        return re.sub(rb"\\(?:\\|[nrt])", _without_json_escape, content)
    if name.endswith(_MARKUP):
        return re.sub(_HIGHLIGHTED_CODE, _without_highlighting, content)
    return content


def readable_text(path: Path) -> str:
    """The same as a string, for a caller that applies every rule to one file."""
    return readable_content(str(path)).decode("utf-8", errors="replace")


def _stretches_of_text(content: bytes) -> list[bytes]:
    """Those of a binary file. Short ones look like text by chance, and are left out."""
    if b"x" * 16 not in content.translate(_PRINTABLE_AS_X):
        return []  # True of most pictures, and ten times quicker than the search below.
    return re.findall(rb"[ -~]{16,}", content)


def _unpacked(path: str) -> bytes:
    """The file's bytes, or those of an archive's members. It reads one byte past the limit."""
    limit = MAX_FILE_BYTES + 1
    try:
        if path.lower().endswith((".gz", ".tgz", ".svgz")):
            with gzip.open(path) as packed:
                return packed.read(limit)
        if path.lower().endswith((".zip", ".xlsx", ".docx", ".ods", ".odt")):
            return _zip_members(path, limit)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise NeverPublished("unreadable archive") from error
    file = Path(path)
    with file.open("rb") as opened:
        return opened.read(min(file.stat().st_size, limit))


def _zip_members(path: str, limit: int) -> bytes:
    content = bytearray()
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                room = max(0, limit - len(content))
                content += f"{member.filename}\n".encode() + file.read(room) + b"\n"
    return bytes(content)


def _picture_metadata(content: bytes) -> list[bytes]:
    """Text chunks, comments, XMP and EXIF, of any length and also when compressed."""
    if content.startswith(b"\x89PNG") and not any(chunk in content for chunk in _PNG_TEXT_CHUNKS):
        return []  # It has none, and decoding a site's pictures takes seconds.
    from PIL import ExifTags, Image

    try:
        with Image.open(BytesIO(content)) as picture:
            exif = picture.getexif()
            picture.load()  # A PNG's text may come after its pixels.
            fields = [
                *picture.info.items(),
                *exif.items(),
                *exif.get_ifd(ExifTags.IFD.Exif).items(),
            ]
            has_location = ExifTags.GPS.GPSLatitude in exif.get_ifd(ExifTags.IFD.GPSInfo)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise NeverPublished("unreadable picture") from error
    if has_location:
        raise NeverPublished("picture with a GPS position")
    return [text.encode(errors="replace") for text in _field_texts(fields)]


def _field_texts(fields: Iterable[tuple[object, object]]) -> Iterator[str]:
    for name, value in fields:
        if name in ("icc_profile", "exif", "transparency"):
            continue  # Binary. EXIF is read field by field.
        if isinstance(value, bytes):
            # Some EXIF fields are UTF-16, in which every other byte of Latin text is zero.
            value = value.replace(b"\0\0", b" ").replace(b"\0", b"").decode(errors="replace")
        if isinstance(value, str):
            yield f"{name}: {value}"


def _without_json_escape(found: re.Match[bytes]) -> bytes:
    """JSON doubles each backslash, which would make LaTeX look like a Windows share."""
    return b"\\" if found[0] == b"\\\\" else b" "


def _without_highlighting(found: re.Match[bytes]) -> bytes:
    """Highlighting cuts code into tagged pieces, which a reader sees joined."""
    return re.sub(rb"</?(?:span|a)\b[^<>\n]*>", b"", found[0])
