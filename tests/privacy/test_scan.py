import gzip
import html
import io
import json
import random
import time
import zipfile
from pathlib import Path

import duckdb
import pygments
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import BashLexer, PythonLexer

from bench.privacy.scan import MAX_FINDINGS, locate, scan_folder
from bench.privacy.scrub import Scrubber
from tests.support.leaks import EXAMPLES, NAMES, noise
from tests.support.runs import speed_run


@pytest.fixture
def scan(tmp_path):
    def run(files, names=NAMES, allow=(), **options):
        site = tmp_path / "site"
        for name, content in files.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_bytes(content.encode() if isinstance(content, str) else content)
        found = scan_folder(site, Scrubber(names, allow), **options)
        return [(finding.file.as_posix(), *finding[1:]) for finding in found]

    return run


@pytest.mark.parametrize(
    ("name", "content", "line", "text"),
    [
        ("a/index.html", "<p>Fine.</p>\n<p>On Poyraz.</p>", 2, "Poyraz"),
        ("index.html", '\n\n<a href="http://hangar:3000/">x</a>', 3, "hangar"),
        ("index.html", "<!-- ambar&#46;lan -->", 1, "ambar&#46;lan"),
        ("index.html", "<td>10.3.0.26</td>", 1, "10.3.0.26"),
        ("index.html", "<code><span>192.168</span><span>.1.4</span></code>", 1, "192.168.1.4"),
        ("search/search_index.json", json.dumps({"t": "a\nyıldız7"}), 1, "y\\u0131ld\\u0131z7"),
        ("data.json", json.dumps({"t": "\\\\ambar\\nobet"}), 1, "ambar"),
        ("sitemap.xml.gz", gzip.compress(b"<a>\n<loc>http://ambar.lan/</loc>"), 2, "ambar.lan"),
        ("data.csv", "a,b\n1,/home/okan/x", 2, "okan"),
        ("notes.txt", "a\nlodos".encode("utf-16"), 2, "lodos"),
        ("chart.svg", '<path d="M1 2"/><title>192.168.1.4</title>', 1, "192.168.1.4"),
        ("shot.bin", b"\x89PNG\r\n\0\0tEXt\0Saved from /Users/okan/Desktop\0", 1, "okan"),
        ("app.js", f"const key = 'hf_{noise(34)}'", 1, f"hf_{noise(34)}"),
        ("results-depo01/index.html", "<p>Fine.</p>", 0, "depo01"),
        (".hidden/ambar.lan", "", 0, "ambar.lan"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_leak_is_found_with_its_file_and_line(scan, name, content, line, text):
    found = scan({"clean.html": "<p>Fine.</p>", name: content})
    assert [(file, at, leak) for file, at, _, leak in found] == [(name, line, text)]


def picture(kind, pixels=bytes(12), size=2, **metadata):
    file = io.BytesIO()
    Image.frombytes("RGB", (size, size), pixels).save(file, kind, **metadata)
    return file.getvalue()


def png_with(add, **options):
    chunks = PngImagePlugin.PngInfo()
    getattr(chunks, add)("Host", "192.168.1.20", **options)
    return picture("PNG", pnginfo=chunks)


def exif_with(tag, value):
    exif = Image.Exif()
    exif[tag] = value
    return exif


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", png_with("add_text")),
        ("a.png", png_with("add_text", zip=True)),
        ("a.png", png_with("add_itxt", zip=True)),
        ("a.jpg", picture("JPEG", comment="192.168.1.20")),
        ("a.jpg", picture("JPEG", exif=exif_with(ExifTags.Base.HostComputer, "192.168.1.20"))),
        (
            "a.jpg",
            picture(
                "JPEG", exif=exif_with(ExifTags.Base.XPComment, "192.168.1.20".encode("utf-16-le"))
            ),
        ),
        ("a.webp", picture("WEBP", exif=exif_with(ExifTags.Base.Artist, "192.168.1.20"))),
        ("a.gif", picture("GIF", comment="192.168.1.20")),
    ],
    ids=range(8),
)
def test_short_and_compressed_metadata_of_a_picture_is_read(scan, name, content):
    assert [found[2:] for found in scan({name: content})] == [("address", "192.168.1.20")]


def test_a_photograph_that_says_where_it_was_taken_is_refused(scan):
    exif = exif_with(ExifTags.IFD.GPSInfo, {ExifTags.GPS.GPSLatitude: (41.0, 1.0, 2.0)})
    assert scan({"rig.jpg": picture("JPEG", exif=exif)})[0][2] == "picture with a GPS position"


def test_a_zip_is_opened(scan, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "on lodos, " * 20)
    assert scan({"a.zip": (tmp_path / "a.zip").read_bytes()})[0][2:] == ("host", "lodos")


def test_logs_journals_and_databases_are_refused_under_any_name(scan, home):
    journal = (home.runs / f"{speed_run(home)}.jsonl").read_bytes()
    duckdb.connect(str(home.root / "made.duckdb")).close()
    database = (home.root / "made.duckdb").read_bytes()
    files = {"a.LOG": "", "b.txt": journal, "c.bin": database, "d.gz": "no", "e.log.1.gz": ""}
    kinds = [kind for _, _, kind, _ in scan(files | {"set.jsonl": '{"question": "Why?"}\n'})]
    assert kinds == ["log", "journal", "database", "unreadable archive", "log"]


def test_drawings_pictures_and_the_sites_own_address_are_no_findings(scan):
    files = {
        "index.html": '<link href="https://mertk.github.io/poyraz-lab/a/">'
        '<path d="M1 10.5.3.2l192.168.1.1z"/>'
        f'<img src="data:image/png;base64,{noise(90)}/lodos/{noise(9)}">',
        "404.html": '<link href="/poyraz-lab/assets/a.css">',
        "style.css": "a{mask:url('data:image/svg+xml;utf8,<path d=%22M10.25.5.75 2z%22/>')}",
        "photo.jpg": picture("JPEG", random.Random(1).randbytes(3 * 2**20), size=1024),
    }
    assert scan(files, allow=["https://mertk.github.io/poyraz-lab/"]) == []


def test_a_skipped_file_is_not_read(scan):
    files = {"assets/a.js": "lodos", "assets/b.js": "lodos"}
    assert [f[0] for f in scan(files, skip=lambda path: path.name == "a.js")] == ["assets/b.js"]


def test_a_host_named_after_a_word_of_the_theme_fails_only_as_a_host(scan, tmp_path):
    (tmp_path / "theme").mkdir()
    (tmp_path / "theme" / "base.html").write_text('<i id="__drawers">', encoding="utf-8")
    files = {"a.html": '<i id="__drawers">', "b.html": "drawer.lan", "c.html": "lodos"}
    found = scan(files, ["drawer", "lodos"], stock=[tmp_path / "theme"])
    assert [finding[0] for finding in found] == ["b.html", "c.html"]


def test_a_name_that_is_a_word_of_the_theme_is_still_found_in_the_owners_text(scan, tmp_path):
    (tmp_path / "theme").mkdir()
    (tmp_path / "theme" / "base.html").write_text("<i>altair</i>", encoding="utf-8")
    owner_text = [(Path("about.md"), "Hello.\nIt ran on altair."), (Path("b.md"), "Fine.")]
    files = {"a.html": "<i>altair</i>"}
    found = scan(files, ["altair"], stock=[tmp_path / "theme"], owner_text=owner_text)
    assert found == [("about.md", 2, "host", "altair")]


def test_a_leak_on_every_page_is_reported_for_each_up_to_a_limit(scan):
    files = {f"{n:03}.html": f"<p>{noise(9000 + n)}</p><b>lodos</b>" for n in range(250)}
    assert [finding[0] for finding in scan(files)] == list(files)[:MAX_FINDINGS]


def renderings(text):
    escaped = html.escape(text)
    yield "html", f'<p title="{escaped}">{escaped}</p>'
    yield "html", "".join(f"<td>{html.escape(word)}</td>" for word in text.split())
    yield "json", json.dumps({"text": text, "docs": f"<p>{escaped}</p>"})
    yield "csv", '1,"{}"'.format(text.replace('"', '""'))
    for lexer in (PythonLexer(), BashLexer()):
        yield "html", pygments.highlight(text, lexer, HtmlFormatter(wrapcode=True))


@pytest.mark.parametrize("in_ci", [False, True])
def test_what_the_scrubber_lets_through_never_fails_the_scan(scan, in_ci):
    names = [*NAMES, "ollama", "root", "big"]
    scrubber = Scrubber(names)
    files = {
        f"{number}-{index}.{suffix}": content
        for number, example in enumerate(EXAMPLES)
        for index, (suffix, content) in enumerate(renderings(scrubber.scrub(example["text"])))
    }
    assert scan(files, [] if in_ci else names, scrubber.cleared) == []


def test_a_finding_is_traced_to_its_source(tmp_path):
    sources = [tmp_path / "a.md", tmp_path / "b.md"]
    sources[0].write_text("Fine.", encoding="utf-8")
    sources[1].write_text("%41%41\n\nOn YILDIZ7.", encoding="utf-8")
    assert locate("y\\u0131ld\\u0131z7", sources) == (Path(sources[1]), 3)
    assert locate("lodos", sources) is None


@pytest.mark.parametrize(
    "unit",
    ["a", "a.", "1.", "a@", "a-", "ab:", "\\", "%", "&amp;", "/home", "://a", " ", "<code", "eyJ",
     "sk-", "token=", "ssh -a ", ' d="M1', "10.1.", "a.local.", "poyraz", "at a", "_",
     "key ", "[at]"],
)  # fmt: skip
def test_time_grows_no_faster_than_a_line(scan, unit):
    def seconds(size):
        text = unit * (size // len(unit))
        started = time.thread_time()
        scan({"a.html": text})
        Scrubber(NAMES).scrub(text)
        return time.thread_time() - started

    seconds(1000)
    # Sixteen times the text: quadratic work would take 256 times as long.
    # A garbage collection may spoil one try.
    assert any(seconds(80_000) < 64 * max(seconds(5_000), 0.005) for _ in range(3))
