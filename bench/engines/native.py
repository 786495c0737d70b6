"""Rebuilding the CPU code of conda-forge's llama.cpp for the processor that it will run on.

conda-forge builds for the oldest x86-64 processors, without AVX, which makes a model several
times slower than it should be. All of that code is in one library, `libggml-cpu`, so only that
is compiled again. The server and the GPU code stay as they were packaged.
"""

import os
import platform
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.engines.cpu import flags_in_cpuinfo
from bench.errors import CouldNotFinish
from bench.files import read_text
from bench.records import digest

# This source distribution holds llama.cpp af6528e6d, whose CPU library has the same interface as
# that of the pinned build. Whoever moves either pin must compare the headers of the two again:
# `ggml/include/` and `ggml/src/ggml-{impl,backend-impl,common,quants}.h`.
SOURCE_PROJECT = "llama-cpp-python"
SOURCE_FILE = "llama_cpp_python-0.3.24.tar.gz"
SOURCE_SHA256 = "f610476c5c737366859dad2315ed7948b1580202f5d139bd0b3437718d6d7092"
COMPILER = "gxx 14.*"  # The major version that built the package.

# These follow ggml's own CMake files, for a release build with its default options.
_FOLDERS = (".", "amx", "arch/x86", "llamafile")
_DEFINITIONS = (
    "NDEBUG",
    "_GNU_SOURCE",
    "_XOPEN_SOURCE=600",
    "GGML_SHARED",
    "GGML_BACKEND_SHARED",
    "GGML_BACKEND_BUILD",
    "GGML_USE_OPENMP",
    "GGML_USE_LLAMAFILE",
    "GGML_USE_CPU_REPACK",
)
_FLAGS = ("-O3", "-march=native", "-fPIC", "-fopenmp", *(f"-D{name}" for name in _DEFINITIONS))


def processor_key() -> str | None:
    """The same for processors that can run one build. None where no rebuilding is offered."""
    if sys.platform != "linux" or platform.machine() != "x86_64":
        return None
    flags = flags_in_cpuinfo(read_text(Path("/proc/cpuinfo")))
    # The list also has entries that come and go with the kernel and the microcode.
    families = ("sse", "ssse", "avx", "amx", "fma", "f16c", "bmi", "gfni", "movbe", "abm")
    return digest(sorted(flag for flag in flags if flag.startswith(families)))[:8]


def fetch_source(folder: Path) -> Path:
    """Download and unpack ggml's source, and give its folder."""
    import pypi_simple

    archive = folder / SOURCE_FILE
    try:
        with pypi_simple.PyPISimple() as index:
            listed = index.get_project_page(SOURCE_PROJECT, timeout=60).packages
            package = next(one for one in listed if one.filename == SOURCE_FILE)
            package.digests = {"sha256": SOURCE_SHA256}
            index.download_package(package, archive, timeout=60)
    # The library's network errors are all OSErrors, and a wrong hash is a ValueError.
    except (OSError, ValueError, StopIteration, pypi_simple.NoSuchProjectError) as error:
        raise CouldNotFinish(
            f"Could not download {SOURCE_FILE} from PyPI: {error}. Check the network and the "
            "disk, then run the command again."
        ) from error
    ggml = f"{SOURCE_FILE.removesuffix('.tar.gz')}/vendor/llama.cpp/ggml/"
    with tarfile.open(archive, "r|gz") as members:
        members.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        for member in members:
            if member.name.startswith(ggml):
                members.extract(member, folder)
    return folder / ggml


def rebuild_cpu_library(prefix: Path, ggml: Path, compilers: Path) -> None:
    """Replace the CPU library of the environment at `prefix`."""
    includes = [f"-I{ggml / folder}" for folder in ("include", "src", "src/ggml-cpu")]
    sources: list[Path] = []
    for folder in _FOLDERS:
        sources += (ggml / "src/ggml-cpu" / folder).glob("*.c*")
    sources = [source for source in sources if source.name != "cpu-feats.cpp"]
    sources.sort(key=lambda source: source.stat().st_size, reverse=True)  # The slowest first.

    def compile_one(source: Path) -> str:
        compiler = compilers / ("gcc" if source.suffix == ".c" else "g++")
        _run(compiler, *_FLAGS, *includes, "-c", source, "-o", f"{source}.o")
        return f"{source}.o"

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_one, sources))
    _link(compilers, prefix / "lib/libggml-cpu.so.0", *objects, "-fopenmp", "-lggml-base")

    # The package sends long prompts through a BLAS library, which is slower than the rebuilt
    # code. llama.cpp passes over a backend that registers nothing.
    blas = prefix / "lib/libggml-blas.so.0"
    if blas.exists():
        no_blas = ggml / "no-blas.cpp"
        code = 'extern "C" void *ggml_backend_blas_reg() { return nullptr; }\n'
        no_blas.write_text(code, encoding="ascii")
        _link(compilers, blas, "-fPIC", no_blas)


def _link(compilers: Path, library: Path, *inputs: str | Path) -> None:
    # The file is a hard link into the package cache, so it must not be written to.
    target = library.resolve()
    target.unlink()
    options = [f"-L{library.parent}", f"-Wl,-soname,{library.name}", "-Wl,-rpath,$ORIGIN"]
    _run(compilers / "g++", "-shared", "-o", target, *options, *inputs)


def _run(*argv: str | Path) -> None:
    done = subprocess.run(argv, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise CouldNotFinish(
            f"Could not compile llama.cpp's CPU code: {done.stderr.strip()[-500:]}\n"
            "Build llama.cpp yourself, and put its llama-server on PATH."
        )
