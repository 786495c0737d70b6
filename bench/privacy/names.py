"""The owner's own names: learned from `bench.toml`, this machine and the runs."""

import getpass
import ipaddress
import os
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bench.config import Command, Config, EngineConfig, MeterConfig, Secret, ToolServerConfig
from bench.privacy.decoded import DecodedText, fold
from bench.privacy.machine_files import names_in_machine_files
from bench.privacy.rules.hosts import find_hosts
from bench.privacy.rules.known import ListedName, SecretValue, UserName
from bench.privacy.words import STAND_INS, is_common, is_namelike, is_public_site

MIN_SECRET_LENGTH = 6


def learn_names(
    config: Config, run_names: Iterable[str] = (), *, this_machine: bool = True
) -> list[str]:
    """Every name to hide. A CI machine is not the owner's, so there `this_machine` is false."""
    found = [*_from_config(config)]
    if this_machine:
        found += _from_this_machine()
    for name in run_names:
        found += _from_address(name)
    for name in config.private.names:
        found += _from_listed(name)
    listed = {fold(name) for name in config.private.names}
    allowed = {fold(value) for value in config.private.allow}
    names: dict[str, str] = {}
    for name in found:
        folded = fold(name)
        if name.strip() and folded not in allowed:
            is_word = is_common(folded) or is_namelike(folded)
            # Otherwise a user's name or a secret keeps its own kind.
            is_listed = folded in listed and (is_word or type(name) is str)
            names.setdefault(folded, ListedName(name) if is_listed else name)
    return list(names.values())


def _from_listed(name: str) -> Iterator[str]:
    """The parts of an address are hidden one by one. A link's path may be its secret."""
    is_address = re.search("@|://", name)
    if not is_address or re.search(r"://[^/]+/.", name):
        yield name
    yield from _from_address(name) if is_address else _from_host(name)


def _from_this_machine() -> Iterator[str]:
    yield from _from_host(socket.gethostname())
    # A container's user may have neither a name nor a home.
    with suppress(KeyError, OSError, RuntimeError):
        yield UserName(getpass.getuser())
        yield UserName(Path.home().name)
    yield from _from_address(os.environ.get("OLLAMA_HOST", ""))
    for name in names_in_machine_files():
        if isinstance(name, UserName):
            yield name
        else:
            yield from _from_address(name)


def _from_config(config: Config) -> Iterator[str]:
    servers = [*config.targets.values(), *config.tools.values()]
    meters = [rig.meter for rig in config.rigs.values() if rig.meter]
    engines = list(config.engines.values())
    for key, rig in config.rigs.items():
        yield key
        yield from _from_ssh(rig.ssh or "")
    tables: list[EngineConfig | ToolServerConfig | MeterConfig] = [*engines, *servers, *meters]
    for table in tables:
        yield from _from_address(table.url or "")
        yield from _from_text(table.command or "")
    for model in config.models.values():
        yield from _from_text([model.path or "", model.source or ""])
    for source, url in config.cve.sources:
        # The other sources are public ones unless their address says otherwise.
        yield from (_from_address if source == "search" else _from_text)(url or "")
    yield from (UserName(meter.user) for meter in meters if meter.user)

    secrets = [config.cve.nvd_api_key, *(engine.api_key for engine in engines)]
    secrets += [secret for meter in meters for secret in (meter.password, meter.token)]
    for server in servers:
        for key, value in (*server.env.items(), *server.headers.items()):
            if re.search("key|token|secret|pass|auth|cookie", key.lower()):
                secrets.append(value)
            elif isinstance(value, str):
                yield from _from_text(value)
    for secret in filter(None, secrets):
        yield from _from_secret(secret)


def _from_secret(secret: Secret) -> Iterator[str]:
    value = secret if isinstance(secret, str) else os.environ.get(secret.env, "")
    value = re.sub(r"(?i)^(?:bearer|basic|token) ", "", value)
    if len(value) >= MIN_SECRET_LENGTH:
        yield SecretValue(value)


def _from_ssh(command: Command) -> Iterator[str]:
    words = command.split() if isinstance(command, str) else command
    for option, word in zip(["", *words], words, strict=False):
        if option == "-l":
            yield UserName(word)
        elif option == "-J" or word is words[-1]:
            for hop in word.split(","):
                yield from _from_address(hop)
    yield from _from_text(command)


def _from_text(text: Command) -> Iterator[str]:
    """The hosts and users that stand in a command or a path."""
    decoded = DecodedText(text if isinstance(text, str) else " ".join(text))
    for hit in find_hosts(decoded):
        value = decoded.text[hit.start : hit.end]
        yield from [UserName(value)] if hit.kind == "user" else _from_address(value)


def _from_address(address: str) -> Iterator[str]:
    """From a URL, `user@host`, `host:port` or a bare name."""
    login, _, place = re.split("[/?#]", address.split("://")[-1])[0].rpartition("@")
    user, _, password = login.partition(":")
    if user:
        yield UserName(user)
    yield from _from_secret(password)
    with_port = re.fullmatch(r"\[(.+)\](?::\d+)?|([^:]*):\d+", place)
    yield from _from_host((with_port[1] or with_port[2]) if with_port else place)


def _is_everybodys(host: str) -> bool:
    """A public service says nothing about the owner, and links to it must survive."""
    # These give each customer a host of their own, and a university's machine may be the owner's.
    is_tenant = re.search(
        r"\.(?:github\.io|readthedocs\.io|substack\.com|(?:edu|ac)(?:\...)?)$", host
    )
    return is_public_site(host) and not is_tenant


def _from_host(host: str) -> Iterator[str]:
    host = host.strip().rstrip(".")
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        if not (address.is_loopback or address.is_unspecified):
            yield host
        return
    labels = fold(host).split(".")
    if labels[0] == "localhost" or _is_everybodys(fold(host)):
        return
    yield host
    # The machine's own label, and the owner's domain or tailnet. The last label is everybody's,
    # and so are short ones such as the `ts` of ts.net and the `com` of com.tr.
    for index, label in enumerate(host.split(".")[:-1]):
        if fold(label) not in STAND_INS and (index == 0 or len(label) > 3):
            yield label
