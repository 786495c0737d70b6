"""Two runs never share a rig, whichever sites they were started from."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from bench.config import Config, EngineConfig, arguments
from bench.engines import engine_table
from bench.net import THIS_MACHINE, machine
from bench.records import digest


@contextmanager
def turn_on_rigs(
    engine: str | None, models: list[str], config: Config, say: Callable[[str], None]
) -> Iterator[None]:
    """Wait until no other run uses the rigs that serve these models, and keep others out."""
    names = {name for m in models for name in _names(engine_table(engine, m, config), config)}
    with ExitStack() as held:
        for name in sorted(names):
            folder = user_state_path("homelab-bench", ensure_exists=True)
            lock = FileLock(folder / f"rig-{digest(name)[:16]}.lock")
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                say(f"Another run is using {name}. Waiting for it to finish.")
                held.enter_context(lock.acquire(poll_interval=0.2))
        yield


def _names(engine: EngineConfig | None, config: Config) -> set[str]:
    """A rig may be known by its table and by its address, and either can be shared."""
    if engine is None or engine.rig is None:
        return {machine(engine.url if engine else None)}
    ssh = config.rigs[engine.rig].ssh
    address = arguments(ssh)[-1].removeprefix("ssh://") if ssh else engine.url
    place = machine(address)
    if address and not ssh and place == THIS_MACHINE and config.rigs[engine.rig].gpus:
        # Several rigs cannot all be this machine, so a declared one is behind a tunnel.
        place = address if sum(not rig.ssh for rig in config.rigs.values()) > 1 else place
    return {f"the rig '{engine.rig}'", place}
