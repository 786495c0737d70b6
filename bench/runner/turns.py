"""Two runs never share a rig, whichever sites they were started from."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from bench.config import Config, EngineConfig, arguments
from bench.engines import engine_table
from bench.errors import Say
from bench.net import THIS_MACHINE, machine
from bench.records import digest


@contextmanager
def turn_on_rigs(engine: str | None, models: list[str], config: Config, say: Say) -> Iterator[None]:
    """Wait until no other run uses the rigs that serve these models, and keep others out."""
    with ExitStack() as held:
        for name in sorted(rig_names(engine, models, config)):
            folder = user_state_path("homelab-bench", ensure_exists=True)
            lock = FileLock(folder / f"rig-{digest(name)[:16]}.lock")
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                say(f"Another run is using {name}. Waiting for it to finish.")
                held.enter_context(lock.acquire(poll_interval=0.2))
        yield


def rig_names(engine: str | None, models: list[str], config: Config) -> set[str]:
    """Every name of the rigs that serve these models. Jobs that share a name share a rig."""
    names = set()
    for model in models:
        table = engine_table(engine, model, config)
        names.add(_machine_of(table, config))
        if table and table.rig:
            names.add(f"the rig '{table.rig}'")
    return names


def _machine_of(engine: EngineConfig | None, config: Config) -> str:
    if engine is None:
        return THIS_MACHINE
    if engine.rig is None:
        return machine(engine.url)
    rig = config.rigs[engine.rig]
    if rig.ssh:
        return machine(arguments(rig.ssh)[-1].removeprefix("ssh://"))
    place = machine(engine.url)
    rigs_without_ssh = sum(not other.ssh for other in config.rigs.values())
    if engine.url and place == THIS_MACHINE and rig.gpus and rigs_without_ssh > 1:
        # Several rigs cannot all be this machine, so a declared one is behind a tunnel.
        return engine.url
    return place
