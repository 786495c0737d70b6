"""Freezes: the expected answers at one moment, kept in `results/truth/` with what they came from.

Each has a folder, named by its time and hash, that holds `truth.json` and `replies/`.
"""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, JsonValue

from bench import net
from bench.config import CveConfig
from bench.cve import exploitation, nvd
from bench.cve.answers import Answer, RecentAnswer
from bench.cve.derive import derive, ids_asked
from bench.cve.names import cve_ids
from bench.cve.questions import Question
from bench.cve.recording import Recording, ReplyKey, unusable
from bench.cve.sources import SourceError, Sources
from bench.errors import BenchError, CouldNotFinish, Say
from bench.files import Home, read_text, write_whole
from bench.records import Record, digest, now

TRUTH_FORMAT = 2  # Format 1 held `UpgradeAnswer.unfit` as English sentences.
LAST = "last"


class FrozenQuestion(Record):
    question: Question
    answer: Answer
    evidence: dict[str, JsonValue]


class Truth(Record):
    format: int = TRUTH_FORMAT
    frozen_at: AwareDatetime
    sha256: str
    questions: list[FrozenQuestion]
    replies: list[ReplyKey]  # Those that the answers were drawn from.

    @property
    def name(self) -> str:
        return f"{self.frozen_at:%Y%m%dT%H%M%S.%fZ}-{self.sha256[:12]}"

    def recording(self, home: Home) -> Recording:
        return Recording(home.truth / self.name / "replies")


def freeze(questions: Sequence[Question], home: Home, config: CveConfig, say: Say) -> Truth:
    """Read the sources and store the answers. If one cannot be read, nothing is stored."""
    started = now()
    say(f"Reading the sources for {len(questions)} questions.")
    replies: dict[ReplyKey, Any] = {}
    with closing(Sources(config, replies)) as sources:
        try:
            nvd.look_up(sources, ids_asked(questions))
            exploitation.epss(sources, ids_asked(questions))
            frozen = []
            for question in questions:
                answer, evidence = derive(question, sources, started.date())
                frozen.append(FrozenQuestion(question=question, answer=answer, evidence=evidence))
        except SourceError as error:
            address = net.without_secrets(sources.addresses[error.source][0])
            earlier = " `--truth last` runs on the earlier freeze." if _freezes(home) else ""
            raise CouldNotFinish(
                f"{error} Nothing was frozen. Try again later, or check its address ({address}), "
                f"which is `{error.source}` under [cve.sources] in bench.toml.{earlier}"
            ) from error
        needed = sorted(replies)
        _record_ahead(sources, frozen)

    truth = Truth(frozen_at=started, sha256=_hash(frozen), questions=frozen, replies=needed)
    earlier_truth = None
    with suppress(BenchError):
        earlier_truth = find_truth(home, LAST)
    folder = home.make(home.truth / truth.name)
    recording = truth.recording(home)
    for key, reply in replies.items():
        recording[key] = reply
    # Written last: a folder without it is not a freeze.
    write_whole(folder / "truth.json", truth.model_dump_json(indent=1))
    say(_what_changed(earlier_truth, truth))
    return truth


def _hash(frozen: list[FrozenQuestion]) -> str:
    return digest({each.question.id: each.answer.hashed_fields() for each in frozen})


def _record_ahead(sources: Sources, frozen: list[FrozenQuestion]) -> None:
    """The CVEs that a model is likely to follow up. No answer rests on them."""
    added = [each.answer.added for each in frozen if isinstance(each.answer, RecentAnswer)]
    flaws = [each.evidence.get("flaws") for each in frozen]
    ids = cve_ids(json.dumps([added, flaws]))
    for record in (nvd.record_ahead, exploitation.epss):
        with suppress(SourceError):
            record(sources, ids)


def _what_changed(earlier: Truth | None, truth: Truth) -> str:
    done = f"Froze truth {truth.sha256[:12]}."
    if earlier is None:
        return done
    since = f"the freeze of {earlier.frozen_at.date()}"
    if earlier.sha256 == truth.sha256:
        return f"{done} The answers are those of {since}."
    old = {each.question.id: each.answer for each in earlier.questions}
    new = {each.question.id: each.answer for each in truth.questions}
    lines = [f"{done} The answers have moved since {since}:"]
    for name in old | new:
        if name not in old or name not in new:
            lines.append(f"  {name}: {'new' if name in new else 'no longer asked'}")
        elif old[name].hashed_fields() != new[name].hashed_fields():
            lines.append(f"  {name}: {_change(old[name], new[name])}")
    lines.append(
        "Runs on the new truth go on a page of their own. To join the earlier runs instead, "
        f"run with `--truth {earlier.sha256[:12]}`."
    )
    return "\n".join(lines)


def _change(old: Answer, new: Answer) -> str:
    before = old.hashed_fields()
    after = new.hashed_fields()
    changed = ", ".join(key for key in after if after[key] != before.get(key))
    if str(old) == str(new):
        return f"still {new} (changed: {changed})"
    return f"{old} -> {new} (changed: {changed})"


def _freezes(home: Home) -> dict[str, str]:
    """The start of each freeze's hash, by its name, oldest first."""
    names = sorted(path.parent.name for path in home.truth.glob("*/truth.json"))
    return {name: name.rpartition("-")[2] for name in names}


def mark_last(home: Home, truth: Truth) -> None:
    write_whole(home.truth / LAST, truth.name)


def find_truth(home: Home, which: str) -> Truth:
    """By "last", by its folder's name, or the newest whose hash begins so."""
    freezes = _freezes(home)
    if which == LAST:
        marker = home.truth / LAST
        marked = read_text(marker).strip() if marker.exists() else ""
        found = [marked] if marked in freezes else list(freezes)
    else:
        prefix = which.lower()[:12]
        found = [name for name in freezes if name == which or freezes[name].startswith(prefix)]
        if len({freezes[name] for name in found}) > 1:
            raise BenchError(f"Several truths begin with '{which}'. Give more of the hash.")
    if not found:
        known = ", ".join(dict.fromkeys(freezes.values()))
        advice = f"Known: {known}." if known else "Make one with `bench cve freeze`."
        raise BenchError(f"There is no freeze '{which}' in {home.truth}. {advice}")
    return _read(home.truth / found[-1] / "truth.json")


def _read(path: Path) -> Truth:
    try:
        stored = json.loads(read_text(path))
        if stored["format"] > TRUTH_FORMAT:
            raise BenchError(f"{path} was frozen by a newer bench. Upgrade bench.")
        truth = Truth.model_validate(stored)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise unusable(path, "is damaged") from error
    if truth.sha256 != _hash(truth.questions):
        raise unusable(path, "no longer matches its hash")
    return truth
