"""Finding corrections and withdrawals that a merge, a revert or a reset has undone.

There are three witnesses: the git history, the site as deployed to the `gh-pages` branch, and
`results/corrected/`, where this machine keeps each edition that brought a correction or withdrawal.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bench import git
from bench.edition import Correction, Edition, Value, Withdrawal
from bench.errors import BenchError, Refused
from bench.files import Home, read_text, write_whole
from bench.publish.published import INDEX, RECEIPTS, PublishedStore, edition_text, sha256
from bench.upgrade.editions import read_edition

# An edition leaves out its empty fields, and these two stand at its top level.
_HAS_NOTICE = re.compile(r'\n "(?:corrections|withdrawal)": ')
_NOTICE_LIST = "corrections/ids.json"  # In a built site.


def notices(edition: Edition) -> dict[str, Correction]:
    """A page's corrections and withdrawals, under keys that are the same in all its editions."""
    found = {}
    for notice in carried_over(edition):
        key = f"withdrawn {notice.at.isoformat()}" if notice.withdrawn else notice.id
        found[key] = notice
    return found


def carried_over(edition: Edition) -> list[Correction]:
    """The corrections that every later edition keeps. A withdrawal becomes one of them."""
    record = list(edition.corrections)
    if notice := edition.withdrawal:
        name = sha256(f"{edition.page}{notice.at}")[:12]
        record.append(Correction(id=name, at=notice.at, reason=notice.reason, withdrawn=True))
    return record


def remember_notices(home: Home, editions: Iterable[Edition]) -> None:
    """Keep a copy of each edition with a correction or withdrawal that is new to this machine."""
    for edition in editions:
        if keys := sorted(notices(edition)):
            path = _copies(home) / f"{edition.page}.{sha256(' '.join(keys))[:12]}.json"
            with suppress(OSError):  # A read-only disk must not stop a build.
                if not path.exists():
                    write_whole(home.make(path.parent) / path.name, edition_text(edition))


def undone_pages(home: Home, store: PublishedStore) -> dict[str, list[Edition]]:
    """For each page that has lost a correction or withdrawal, the editions that still have one."""
    if _is_shallow(home):
        git.fetch_whole_history(home.root)  # Only the history shows a revert.
    new_names = {old: e.page for e in store.editions.values() for old in e.former_pages}
    current = {receipt.sha256 for receipt in store.page_receipts.values()}
    undone = defaultdict(list)
    for text in dict.fromkeys([*_texts_in_git(home, current), *_texts_on_this_machine(home)]):
        if sha256(text) in current:
            continue
        try:
            earlier = read_edition(text)
        except (ValueError, LookupError):
            raise BenchError(
                f"An edition in the git history or in {_copies(home)} cannot be read. If a newer "
                "version of bench wrote it, upgrade homelab-bench."
            ) from None
        names = [new_names.get(name, name) for name in (earlier.page, *earlier.former_pages)]
        page = next((name for name in names if name in store.editions), earlier.page)
        if _lost(store.editions.get(page), [earlier]):
            undone[page].append(earlier)
    return dict(undone)


def explain(current: Edition | None, earlier: list[Edition]) -> str:
    """Say what a page has lost, and how to put it back."""
    lost = []
    for notice in _lost(current, earlier):
        kind = "withdrawal" if notice.withdrawn else "correction"
        lost.append(f'its {kind} of {notice.at:%Y-%m-%d} ("{notice.reason}")')
    return (
        f"It has lost {' and '.join(lost)}. A merge, revert or reset can do that, or a pull that "
        "is still to be made. Pull if there is one, else put it back with `bench mend`."
    )


def check_nothing_undone(home: Home, store: PublishedStore) -> None:
    """Refuse a site that would lack a correction or withdrawal, or show a figure that one fixed."""
    remember_notices(home, store.editions.values())
    undone = undone_pages(home, store)
    _require_history(home)
    lines = []
    for page, earlier in undone.items():
        lines.append(f"{page}: {explain(store.editions.get(page), earlier)}")
    for page in () if lines else _ahead_when_deployed(home, store):
        lines.append(
            f"{page}: On the branch gh-pages, it has a correction or withdrawal that this clone "
            "lacks. Commit and push on the machine that deployed it, then pull here."
        )
    for page in outdated_pages(store.shown):
        lines.append(
            f"{page}: It shows a figure that was corrected in another clone. On a machine with the "
            f'runs of both (see `bench import`), type: bench approve {page} --reason "WHY"'
        )
    if lines:
        raise Refused("\n".join(["A correction would be undone, so no site was built.", *lines]))


def write_notice_list(site: Path, store: PublishedStore) -> None:
    """List a built site's corrections and withdrawals, for a clone that would deploy over it."""
    keys = {page: list(notices(edition)) for page, edition in store.editions.items()}
    listed = {page: keys[page] for page in keys if keys[page]}
    write_whole(site / _NOTICE_LIST, json.dumps(listed))


def _ahead_when_deployed(home: Home, store: PublishedStore) -> list[str]:
    """The pages whose deployed version has a notice that no edition here has."""
    known = {key for edition in store.editions.values() for key in notices(edition)}
    patterns = ["refs/heads/gh-pages", "refs/remotes/*/gh-pages"]
    pages = set()
    for branch in git.ask_text(home.root, "for-each-ref", "--format=%(refname)", *patterns).split():
        listed = git.ask_text(home.root, "cat-file", "blob", f"{branch}:{_NOTICE_LIST}")
        with suppress(ValueError, AttributeError, TypeError):  # It has no such list.
            pages |= {page for page, keys in json.loads(listed).items() if not known >= set(keys)}
    return sorted(pages)


def mended(page: str, current: Edition | None, earlier: list[Edition]) -> Edition:
    """The page with every correction and withdrawal that any of these editions has."""
    editions = [*earlier, current] if current else earlier
    every: dict[str, Correction] = {}
    for edition in sorted(editions, key=lambda edition: -len(notices(edition))):
        every = every | notices(edition)

    returned = {c.at for edition in editions for c in edition.corrections if c.withdrawn}
    withdrawn = [e for e in editions if e.withdrawal and e.withdrawal.at not in returned]
    published = [edition for edition in editions if not edition.withdrawal]
    base = max(withdrawn or published, key=lambda edition: len(notices(edition)))
    corrections = [c for c in every.values() if not _records(c, base.withdrawal)]
    restored = base.model_copy(update={"corrections": corrections})
    former = [name for edition in editions for name in edition.former_pages]
    return renamed(restored, page, former)


def renamed(edition: Edition, page: str, more_former: Iterable[str] = ()) -> Edition:
    """The edition at another address, to which its earlier ones redirect."""
    names = dict.fromkeys([*edition.former_pages, *more_former, edition.page])
    sections = [section.model_copy(update={"page": page}) for section in edition.sections]
    former = [name for name in names if name != page]
    return edition.model_copy(update={"page": page, "former_pages": former, "sections": sections})


def outdated_pages(editions: list[Edition]) -> list[str]:
    """The pages that show a value which a correction has replaced.

    One approval corrects every page that shows a figure, so only a merge brings this about.
    Articles are left out, since the owner may choose any run for one.
    """
    pages = [edition for edition in editions if edition.anchors]
    old_values: dict[object, set[Value]] = defaultdict(set)
    new_values: dict[object, set[Value | None]] = defaultdict(set)
    for edition in pages:
        for correction in edition.corrections:
            for change in correction.changes:
                key = change.setup_id, change.metric.name, change.case
                old_values[key].add(change.old)
                new_values[key].add(change.new)

    outdated = []
    for edition in pages if old_values else ():
        setups = {series.key: series.setup_id for series in edition.series}
        for figure in edition.figures:
            key = setups[figure.series], figure.metric, figure.case
            if key not in old_values:
                continue
            value = figure.as_value()
            may_be_back = value in new_values[key] or None in new_values[key]
            if value in old_values[key] and not may_be_back:
                outdated.append(edition.page)
                break
    return outdated


def _require_history(home: Home) -> None:
    """Refuse where the git history cannot be fully checked."""
    shallow = _is_shallow(home)
    if shallow:
        raise Refused(
            "No site was built. This clone is shallow and its history could not be fetched, so a "
            "correction that was undone could go unseen. Clone it whole. For GitHub Pages, type "
            "`bench init` and commit: that sets `fetch-depth: 0` in the workflow."
        )
    if shallow is None and (home.root / ".git").exists():
        raise Refused(
            "No site was built. git cannot read this repository, so a correction that was undone "
            "could go unseen. Install git, or do what `git status` says."
        )


def _is_shallow(home: Home) -> bool | None:
    """None if git does not say."""
    answer = git.ask_text(home.root, "rev-parse", "--is-shallow-repository")
    return answer == "true" if answer else None


def _records(correction: Correction, withdrawal: Withdrawal | None) -> bool:
    return withdrawal is not None and correction.withdrawn and correction.at == withdrawal.at


def _lost(current: Edition | None, earlier: list[Edition]) -> list[Correction]:
    kept = notices(current) if current else {}
    known = {key: notice for edition in earlier for key, notice in notices(edition).items()}
    return [notice for key, notice in known.items() if key not in kept]


def _copies(home: Home) -> Path:
    return home.results / "corrected"


def _texts_on_this_machine(home: Home) -> Iterator[str]:
    for path in sorted(_copies(home).glob("[!.]*.json")):
        yield read_text(path)


def committed_files(
    home: Home, is_wanted: Callable[[str], bool] = lambda path: True
) -> Iterator[tuple[str, str]]:
    """The path and text of every version of an edition or receipt in the git history."""
    for path, content in git.all_versions(home.root, "results/published/*.json", is_wanted):
        yield path, content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _is_receipt(path: str) -> bool:
    return path.endswith(f"/{INDEX}") or f"/published/{RECEIPTS}/" in path


def _texts_in_git(home: Home, current: set[str]) -> list[str]:
    """The committed editions that have a correction or withdrawal, newest first.

    One that no receipt vouches for was edited by hand, and is no witness. So a page's history is
    read only if a receipt vouches for something other than the `current` hashes.
    """
    approved: set[str] = set()
    names = set()  # Of those receipts' files, which are also the names of their editions' files.
    for path, text in committed_files(home, _is_receipt):
        earlier = set(re.findall(r'(?<!"seal": )"([0-9a-f]{64})"', text)) - current
        if earlier:
            approved |= earlier
            names.add(Path(path).name)
    if not names:
        return []
    editions = committed_files(home, lambda path: INDEX in names or Path(path).name in names)
    texts = [text for _, text in editions if _HAS_NOTICE.search(text)]
    return [text for text in texts if sha256(text) in approved]
