"""Looking for private values in the owner's own files. They are refused, never rewritten."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.files import SITE_SETTINGS, Home
from bench.privacy.contents import NeverPublished, readable_text
from bench.privacy.scrub import Scrubber
from bench.publish.own_files import OwnFile
from bench.publish.site_settings import settings_files, settings_texts


class OwnFileLeak(NamedTuple):
    place: str  # The file, with a line or a setting where there is one.
    kind: str
    text: str


def leaks_in(home: Home, file: OwnFile, scrubber: Scrubber) -> Iterator[OwnFileLeak]:
    """Apply every privacy rule to the file's name and to all of its text that can reach a page."""
    for hit in scrubber.hits(file.name, worded=False):
        yield OwnFileLeak(file.name, hit.kind, file.name[hit.start : hit.end])
    if is_settings(home, file):
        for key, text in settings_texts(file.path).items():
            for leak in scrubber.find(text):
                yield OwnFileLeak(f"{file.name}, {key}", leak.kind, leak.text)
        return
    try:
        text = readable_text(file.path)
    except NeverPublished as error:
        yield OwnFileLeak(file.name, str(error), file.path.name)
        return
    for leak in scrubber.find(text):
        yield OwnFileLeak(f"{file.name}, line {leak.line}", leak.kind, leak.text)


def is_settings(home: Home, file: OwnFile) -> bool:
    return file.path.suffix in (".yml", ".yaml") and file.path in settings_files(
        home.root / SITE_SETTINGS
    )
