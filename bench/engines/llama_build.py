"""One installation of llama.cpp: finding it, and asking it what it is and what it offers."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

from bench.config import EngineConfig, arguments
from bench.engines import cpu, identity, install, llama_cpp
from bench.engines.programs import environment_of, printed_by
from bench.errors import BenchError
from bench.records import EngineInfo
from bench.rigs import Rig

NAME = "llama.cpp"

# Recorded for every run, with the build's own default where nothing sets them.
_FLAGS_WITH_DEFAULTS = {
    "flash_attention": "--flash-attn",
    "kv_cache_type": "--cache-type-k",
    "batch": "--batch-size",
    "micro_batch": "--ubatch-size",
}


def server_command(table: EngineConfig | None, rig: Rig) -> list[str]:
    """The owner's build, else the one on PATH, else the pinned one."""
    if table and table.command:
        program, *rest = arguments(table.command)
        if identity.file_name(program) == "llama" and rest[:1] not in (["serve"], ["server"]):
            rest.insert(0, "serve")
        if rig.remote:
            return [program, *rest]
        found = shutil.which(Path(program).expanduser())
        if found is None:
            raise BenchError(f"There is no program {program}. Correct `command` in bench.toml.")
        return [str(found), *rest]
    server = shutil.which("llama-server")
    if server:
        return [server]
    # Other projects also have a program of this name.
    llama = shutil.which("llama")
    if llama and re.search(r"^version: ", printed_by([llama, "serve", "--version"], rig), re.M):
        return [llama, "serve"]
    return [str(install.llama_server(rig.say, rig.inventory().gpus))]


class LlamaBuild:
    """The build as it is now. Make another to see whether it has changed."""

    def __init__(self, command: list[str], rig: Rig, table: EngineConfig | None) -> None:
        self.command = command
        self.named_by_owner = bool(table and table.command)
        self._rig = rig
        self._table = table
        self._version_text = printed_by([*command, "--version"], rig)

    @property
    def info(self) -> EngineInfo:
        version = llama_cpp.version(self._version_text)
        if version and install.is_rebuilt(self.command[0]):
            version += "+native"  # It is several times as fast as the package that it came from.
        return identity.engine_info(NAME, version, self._table)

    @cached_property
    def help(self) -> str:
        return printed_by([*self.command, "--help"], self._rig)

    def flags_for(self, settings: dict[str, str]) -> list[str]:
        has_load_mode = "mmap" in settings and "--load-mode" in self.help
        return llama_cpp.flags_for(settings, has_load_mode=has_load_mode)

    def logging_flags(self) -> list[str]:
        """Have the log tell where the layers went."""
        # Recent builds tell it only at level 4. In older ones that level logs every token. The
        # pinned build's help still calls it debug, but has --no-ui.
        if "4: trace" in self.help or "--no-ui" in self.help:
            return ["--verbosity", "4"]
        return []

    def defaults(self) -> dict[str, str | None]:
        """The values that its help gives for the settings which every run records."""
        # These follow from the machine, so that two machines left alone have the same settings.
        defaults: dict[str, str | None] = {"gpu_layers": "auto", "threads": "auto"}
        options = re.split(r"\n(?=-)", self.help)
        for name, flag in _FLAGS_WITH_DEFAULTS.items():
            about = next((text for text in options if f"{flag} " in text.partition("\n")[0]), "")
            default = re.search(r"default:\s+'?(\w+)", about)
            defaults[name] = default[1] if default else None
        return defaults

    def own_settings(self) -> dict[str, str]:
        """What its config.ini files, the environment and its `command` set, in that order."""
        inherited = []
        for path in re.findall(r"using config file: (.+)", self._version_text):
            inherited += llama_cpp.flags_in_config(self._rig.read_file(path.strip()))
        environment = environment_of("self", self._rig) if self._rig.remote else os.environ
        inherited += llama_cpp.flags_in_environment(environment)
        _, given = llama_cpp.split_command(self.command)
        settings = llama_cpp.settings_in([*inherited, *given])
        # Unless the command itself fixes these two, our flags override them.
        for name in {"context", "slots"} - llama_cpp.settings_in(given).keys():
            settings.pop(name, None)
        return settings

    def cpu_facts(self, log: str) -> dict[str, object]:
        """The fields of `EngineInfo` that a log tells about the build's CPU code."""
        features = cpu.features_in_log(log)
        plain = False
        if features is not None and cpu.may_be_plain(features):
            flags = cpu.flags_in_cpuinfo(self._rig.read_file("/proc/cpuinfo"))
            plain = cpu.is_plain(features, flags)
        return {"cpu_features": features, "plain_build": plain}

    def tool(self, name: str) -> list[str]:
        """The command for another program of this build, such as "perplexity"."""
        (*wrapper, last), _ = llama_cpp.split_command(self.command)
        if last in ("serve", "server"):
            return [*wrapper, name]
        folder, server, suffix = last.rpartition("llama-server")
        if not server:
            raise BenchError(
                f"llama-{name} is looked for beside llama-server, but the engine's `command` runs "
                f"{last}. Give it the path of llama-server."
            )
        return [*wrapper, f"{folder}llama-{name}{suffix}"]
