"""Pinned engine builds from conda-forge, each in an environment of its own in the user's cache."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from bench.errors import CouldNotFinish, Say
from bench.files import cache_folder
from bench.records import Gpu

LLAMA_CPP_BUILD = "9222"


class NoSuchBuild(CouldNotFinish):
    """The channel has no such build that this machine can run."""


def llama_server(say: Say, gpus: Sequence[Gpu] = ()) -> Path:
    """The pinned llama-server, in the best build for these cards. Installed on first use."""
    # NVML gives these ids, so the driver is there. CUDA 13 has dropped cards such as the P40.
    if any((gpu.id or "").startswith("GPU-") for gpu in gpus):
        try:
            return program("llama-server", "llama.cpp", LLAMA_CPP_BUILD, "cuda12", say)
        except NoSuchBuild:
            say("No CUDA build of llama.cpp suits this machine, so Vulkan is tried.")
    # Whatever its name says, this build has Vulkan on Linux and Windows, and Metal on Apple chips.
    return program("llama-server", "llama.cpp", LLAMA_CPP_BUILD, "cpu", say)


def program(name: str, package: str, version: str, build: str, say: Say) -> Path:
    prefix = cache_folder() / "engines" / f"{package}-{version}-{build}"
    finished = prefix / "installed"  # Written last: an interrupted installation is done again.
    if not finished.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not finished.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                _install(f"{package} =={version} {build}*", prefix, say)
                finished.touch()
    folders = os.pathsep.join(str(prefix / folder) for folder in ("bin", "Library/bin"))
    found = shutil.which(name, path=folders)
    if found is None:
        raise CouldNotFinish(f"{name} is missing from {prefix}. Delete that folder and try again.")
    return Path(found)


def _install(spec: str, prefix: Path, say: Say) -> None:
    import asyncio

    import rattler
    from rattler import exceptions

    async def solve_and_install() -> None:
        cache = cache_folder() / "packages"
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) >> 20
        say(f"Installing {prefix.name} from conda-forge, once: {megabytes} MB, into {prefix}")
        await rattler.install(records, prefix, cache_dir=cache, show_progress=sys.stderr.isatty())

    try:
        asyncio.run(solve_and_install())
    except exceptions.SolverError as error:
        raise NoSuchBuild(
            f"conda-forge has no `{spec}` for this machine. Install it yourself and put it on PATH."
        ) from error
    except (
        exceptions.GatewayError,
        exceptions.FetchRepoDataError,
        exceptions.InstallerError,
        exceptions.IoError,
    ) as error:
        raise CouldNotFinish(
            f"Could not install {prefix.name}: {error}. Check the network and the disk, then run "
            "the command again; finished downloads are kept."
        ) from error
