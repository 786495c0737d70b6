"""Pinned engine builds from conda-forge, each in an environment of its own in the user's cache."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from bench.engines import native
from bench.errors import CouldNotFinish, Say
from bench.files import cache_folder
from bench.records import Gpu

LLAMA_CPP_BUILD = "9222"


class NoSuchBuild(CouldNotFinish):
    """The channel has no such build that this machine can run."""


def llama_server(say: Say, gpus: Sequence[Gpu] = ()) -> Path:
    """The pinned llama-server, in the best build for this machine. Installed on first use."""
    # NVML gives these ids, so the driver is there. CUDA 13 has dropped cards such as the P40.
    if any((gpu.id or "").startswith("GPU-") for gpu in gpus):
        try:
            return _llama_server("cuda12", say)
        except NoSuchBuild:
            say("No CUDA build of llama.cpp suits this machine, so Vulkan is tried.")
    # Whatever its name says, this build has Vulkan on Linux and Windows, and Metal on Apple chips.
    return _llama_server("cpu", say)


def is_rebuilt(program: str) -> bool:
    """Whether a program belongs to a pinned build whose CPU code was compiled on this machine."""
    path = Path(program)
    return path.is_relative_to(_engines_folder()) and "-native-" in path.parents[1].name


def _llama_server(build: str, say: Say) -> Path:
    processor = native.processor_key()
    if processor is None:
        return program("llama-server", "llama.cpp", LLAMA_CPP_BUILD, build, say)
    prefix = _engines_folder() / f"llama.cpp-{LLAMA_CPP_BUILD}-{build}-native-{processor}"

    def install_and_rebuild() -> None:
        _install(f"llama.cpp =={LLAMA_CPP_BUILD} {build}*", prefix, _packages_folder(), say)
        # The compiler and the source are large, and are needed only now.
        scratch = prefix / "scratch"
        _install(native.COMPILER, scratch / "compiler", scratch / "packages", say)
        say("Compiling llama.cpp's CPU code for this processor, once. It takes about a minute.")
        native.rebuild_cpu_library(prefix, native.fetch_source(scratch), scratch / "compiler/bin")
        shutil.rmtree(scratch)

    _once(prefix, install_and_rebuild)
    return _find("llama-server", prefix)


def program(name: str, package: str, version: str, build: str, say: Say) -> Path:
    """A program of a package, exactly as conda-forge built it."""
    prefix = _engines_folder() / f"{package}-{version}-{build}"
    spec = f"{package} =={version} {build}*"
    _once(prefix, lambda: _install(spec, prefix, _packages_folder(), say))
    return _find(name, prefix)


def _engines_folder() -> Path:
    return cache_folder() / "engines"


def _packages_folder() -> Path:
    return cache_folder() / "packages"


def _once(prefix: Path, install: Callable[[], None]) -> None:
    finished = prefix / "installed"  # Written last: an interrupted installation is done again.
    if finished.exists():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            install()
            finished.touch()


def _find(name: str, prefix: Path) -> Path:
    folders = os.pathsep.join(str(prefix / folder) for folder in ("bin", "Library/bin"))
    found = shutil.which(name, path=folders)
    if found is None:
        raise CouldNotFinish(f"{name} is missing from {prefix}. Delete that folder and try again.")
    return Path(found)


def _install(spec: str, prefix: Path, cache: Path, say: Say) -> None:
    import asyncio

    import rattler
    from rattler import exceptions

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=_packages_folder() / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) >> 20
        say(f"Installing {spec.split()[0]} from conda-forge, once: {megabytes} MB, into {prefix}")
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
            f"Could not install `{spec}`: {error}. Check the network and the disk, then run "
            "the command again; finished downloads are kept."
        ) from error
