"""Files from Hugging Face. Its client keeps them in its cache, and never shows a partial one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from bench.engines.identity import file_name, public_name
from bench.errors import BenchError, CouldNotFinish, Say, first_few

_PREFIX = re.compile(r"hf:/*|https?://(?:www\.)?(?:huggingface|hf)\.co/", re.IGNORECASE)
_REPOSITORY = r"(?P<repository>[\w.-]+/[\w.-]+)"
_FILE = re.compile(
    rf"{_REPOSITORY}/(?:(?:blob|resolve)/(?P<revision>[^/]+)/)?(?P<file>.+\.gguf)(?:[?#].*)?",
    re.IGNORECASE,
)
_QUANTISATION = re.compile(rf"{_REPOSITORY}:(?P<quantisation>[\w.-]+)")
# A vision projector or a draft head has a quantisation in its name too.
_NOT_THE_MODEL = re.compile(r"mmproj|imatrix|^(mtp|eagle3|dflash|dspark)-", re.IGNORECASE)


class HubFile(NamedTuple):
    repository: str
    file: str
    revision: str | None = None


def is_hub_name(name: str) -> bool:
    """Whether it starts with `hf:`, or is a link to Hugging Face, with or without https."""
    if _PREFIX.match(name):
        return True
    return re.match(r"(huggingface|hf)\.co/.+/(blob|resolve)/", name) is not None


def is_repository_and_quantisation(name: str) -> bool:
    """As in `org/repo:Q4_K_M`. Ollama's names can look the same."""
    return _QUANTISATION.fullmatch(name) is not None


def resolve(name: str) -> HubFile:
    """The file that `hf:ORG/REPO/FILE.gguf`, `hf:ORG/REPO:QUANTISATION` or a link means."""
    rest = re.sub(rf"^(?:{_PREFIX.pattern}|(?:huggingface|hf)\.co/)+", "", name, flags=re.I)
    found = _FILE.fullmatch(rest)
    if found and ".." not in unquote(found["file"]).split("/"):
        revision = found["revision"]
        if revision is not None:
            revision = None if revision == "main" else unquote(revision)
        return HubFile(found["repository"], unquote(found["file"]), revision)
    found = _QUANTISATION.fullmatch(rest)
    if found:
        return HubFile(found["repository"], _file_for(found["repository"], found["quantisation"]))
    raise BenchError(f"'{name}' names no file. Write hf:ORG/REPO/FILE.gguf, or hf:ORG/REPO:Q4_K_M.")


def download(repository: str, file: str, say: Say, revision: str | None = None) -> Path:
    """A cached copy is used as it is, so that a model cannot change between two runs."""
    import huggingface_hub as hub

    with _errors_explained(repository, file):
        cached = hub.try_to_load_from_cache(repository, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        say(f"Downloading {file} from {repository}")
        return Path(hub.hf_hub_download(repository, file, revision=revision))


def _file_for(repository: str, quantisation: str) -> str:
    """A file that is in the cache is chosen without asking the network."""
    import huggingface_hub as hub

    with suppress(OSError, ValueError):
        folder = Path(hub.snapshot_download(repository, local_files_only=True))
        cached = [path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf")]
        matches = _matching(cached, quantisation)
        if len(matches) == 1:
            return matches[0]
    with _errors_explained(repository, "the list of files"):
        files = [file for file in hub.list_repo_files(repository) if file.endswith(".gguf")]
    matches = _matching(files, quantisation)
    if len(matches) == 1:
        return matches[0]
    raise BenchError(
        f"{repository} has {'several files' if matches else 'no file'} for {quantisation}. "
        f"Write hf:{repository}/FILE.gguf with one of: {first_few(matches or files, 40) or 'none'}."
    )


def _matching(files: list[str], quantisation: str) -> list[str]:
    """The models whose names end in this quantisation, each by its first shard."""
    ending = re.compile(rf"(^|[-._]){re.escape(quantisation)}$", re.IGNORECASE)
    first_shards: dict[str, str] = {}
    for file in sorted(files):
        if ending.search(public_name(file)) and not _NOT_THE_MODEL.search(file_name(file)):
            first_shards.setdefault(public_name(file), file)
    return list(first_shards.values())


@contextmanager
def _errors_explained(repository: str, file: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise BenchError(
            f"{repository} is gated. Accept its terms on huggingface.co, and set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise BenchError(
            f"Hugging Face has no repository {repository}. Check the name, or set HF_TOKEN."
        ) from error
    # The client raises the errors of whichever HTTP library its version is built on.
    except Exception as error:
        reason = error.__cause__ or error
        responses = [getattr(either, "response", None) for either in (error, reason)]
        if any(getattr(response, "status_code", None) == 404 for response in responses):
            raise BenchError(
                f"{repository} has no file {file}. See https://huggingface.co/{repository}/tree/main."
            ) from error
        cause = str(reason).strip().partition("\n")[0].rstrip(".")
        raise CouldNotFinish(
            f"Could not download {file} from {repository}: {cause}. "
            "Check the name, the network and the disk, then run the command again."
        ) from error
