"""From a model's name to a GGUF file on the rig."""

from pathlib import Path
from typing import NamedTuple

from bench.engines import hub, identity
from bench.errors import BenchError
from bench.rigs import Rig
from bench.rigs.probe.weights import shards


class Weights(NamedTuple):
    path: str  # Of the first shard, on the rig.
    name: str  # What the model is called after.
    source: str | None  # Its repository, where the name tells.


def find_weights(name: str, rig: Rig, declared_path: str | None = None) -> Weights:
    """A path is checked, and a file on Hugging Face is downloaded with its sibling shards."""
    if hub.is_hub_name(name):
        return _download(name, rig)
    path = name if name.lower().endswith(".gguf") else declared_path
    if path is None and hub.is_repository_and_quantisation(name):
        return _download(f"hf:{name}", rig)
    if path is None:
        raise BenchError(
            f"'{name}' is no file that llama-server can be started with. Give --model a .gguf path "
            "or hf:ORG/REPO/FILE.gguf, or choose a running engine with --engine."
        )
    if rig.remote:
        return Weights(shards(path)[0], name, identity.hub_source(path))
    files = [Path(shard).expanduser().absolute() for shard in shards(path)]
    for file in files:
        if not file.is_file():
            beside = [other.name for other in file.parent.glob("*.gguf")]
            raise identity.unknown_model(file.name, str(file.parent), beside, "Check the path.")
    return Weights(str(files[0]), name, identity.hub_source(str(files[0])))


def _download(name: str, rig: Rig) -> Weights:
    repository, file, revision = hub.resolve(name)
    if rig.remote:
        raise BenchError(
            f"{name} would be downloaded here, and the engine runs on another rig. Run "
            f"`hf download {repository} {file}` there, and give --model the path it prints."
        )
    paths = [hub.download(repository, shard, rig.say, revision) for shard in shards(file)]
    return Weights(str(paths[0]), file, f"https://huggingface.co/{repository}")
