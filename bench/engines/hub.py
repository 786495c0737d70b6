"""Files from Hugging Face. Its client keeps them in its cache, and never shows a partial one."""

import re
from pathlib import Path

from bench.errors import BenchError, CouldNotFinish, Say

_NAME = re.compile(r"hf:/*([\w.-]+/[\w.-]+)/(?:(?:blob|resolve)/main/)?(.+\.gguf)", re.IGNORECASE)


def split_name(name: str) -> tuple[str, str]:
    """The repository and the file in `hf:ORG/REPO/FILE.gguf`."""
    found = _NAME.fullmatch(name)
    if found is None or ".." in found[2].split("/"):
        raise BenchError(f"'{name}' names no file. Write hf:ORG/REPO/FILE.gguf.")
    return found[1], found[2]


def download(repository: str, file: str, say: Say, revision: str | None = None) -> Path:
    """A cached copy is used as it is, so that a model cannot change between two runs."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        cached = hub.try_to_load_from_cache(repository, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        say(f"Downloading {file} from {repository}")
        return Path(hub.hf_hub_download(repository, file, revision=revision))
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
        answers = [getattr(either, "response", None) for either in (error, reason)]
        if any(getattr(answer, "status_code", None) == 404 for answer in answers):
            raise BenchError(
                f"{repository} has no file {file}. See https://huggingface.co/{repository}/tree/main."
            ) from error
        cause = str(reason).strip().partition("\n")[0].rstrip(".")
        raise CouldNotFinish(
            f"Could not download {file} from {repository}: {cause}. "
            "Check the name, the network and the disk, then run the command again."
        ) from error
