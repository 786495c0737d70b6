"""The names of the owner's other machines, from the files where this machine keeps them.

A file that is missing or cannot be read teaches nothing, and is no error.
"""

import ipaddress
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bench.privacy.rules.known import UserName

RESOLVER_FILE = Path("/etc/resolv.conf")
HOSTS_FILE = Path("/etc/hosts")
if os.name == "nt":
    HOSTS_FILE = Path(os.environ["SYSTEMROOT"], "System32/drivers/etc/hosts")

# Accounts that every machine of some kind has, and that stand in everybody's instructions.
_SHARED_ACCOUNTS = ("root", "admin", "git", "pi", "core", "ec2-user", "azureuser", "vagrant")
# What a new system or a container has in its hosts file and as its search domain.
_SYSTEM_NAMES = r"ip6-.*|broadcasthost|(?:.*\.)?(?:docker\.internal|cluster\.local)|[0-9a-f]{12}"


def names_in_machine_files() -> Iterator[str]:
    """Hosts, which may come as `user@host:port`, and users, which come as `UserName`."""
    ssh_folder = Path(os.path.expanduser("~/.ssh"))  # noqa: PTH111 (it never raises)
    found = [
        *_in_ssh_config(ssh_folder / "config", ssh_folder, set()),
        *_in_known_hosts(ssh_folder / "known_hosts"),
        *_in_hosts_file(),
        *_search_domains(),
    ]
    for name in found:
        is_pattern = re.search(r"[*?!%$]", name)
        is_everybodys = name in _SHARED_ACCOUNTS or re.fullmatch(_SYSTEM_NAMES, name)
        if not is_pattern and not is_everybodys:
            yield name


def _lines(path: Path) -> Iterator[list[str]]:
    """The words of each line that has some, without comments and quotes."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return
    for line in text.splitlines():
        words = re.findall(r'[^\s="]+', line.partition("#")[0])
        if words:
            yield words


def _in_ssh_config(path: Path, ssh_folder: Path, seen: set[Path]) -> Iterator[str]:
    seen.add(path)
    for keyword, *values in _lines(path):
        match keyword.lower():
            case "host" | "hostname" | "hostkeyalias" | "proxyjump":
                for value in values:
                    yield from value.removeprefix("*.").split(",")
            case "user":
                yield from map(UserName, values)
            case "include":
                for included in _included(values, ssh_folder):
                    if included not in seen:
                        yield from _in_ssh_config(included, ssh_folder, seen)


def _included(patterns: list[str], ssh_folder: Path) -> Iterator[Path]:
    for pattern in patterns:
        full = ssh_folder / os.path.expanduser(pattern)  # noqa: PTH111
        yield from sorted(Path(full.anchor).glob(str(full.relative_to(full.anchor))))


def _in_known_hosts(path: Path) -> Iterator[str]:
    for hosts, *_ in _lines(path):
        # A hashed entry starts with "|", and one about certificates with "@".
        if not hosts.startswith(("|", "@")):
            yield from hosts.split(",")


def _in_hosts_file() -> Iterator[str]:
    for number, *names in _lines(HOSTS_FILE):
        try:
            address = ipaddress.ip_address(number)
        except ValueError:
            continue
        # Lists that block advertisers send thousands of public names to these addresses.
        is_blocked = address.is_loopback or address.is_unspecified
        if not is_blocked or number == "127.0.1.1":  # Debian keeps the machine's own name there.
            yield from names


def _search_domains() -> Iterator[str]:
    for keyword, *domains in _lines(RESOLVER_FILE):
        if keyword in ("search", "domain"):
            # A bare suffix, such as "lan", is everybody's.
            yield from (domain for domain in domains if "." in domain.strip("."))
