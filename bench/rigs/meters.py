"""Wall meters: one reader for those that serve JSON, and one that runs a command.

A meter's address or command may hold a password, so no message here repeats either, nor the text
of an error that might.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from bench import net
from bench.config import MeterConfig, arguments, reveal
from bench.errors import BenchError, CouldNotFinish
from bench.rigs.watts import MAX_WATTS, UNITS, printed_watts

HTTP_TIMEOUT_S = 4.0
COMMAND_TIMEOUT_S = 10.0
MAX_REPLY_BYTES = 2**20


class NoReading(CouldNotFinish):
    """The meter gave no usable value this time."""


class _WrongEndpoint(NoReading):
    """The meter answers, but has no watts here. Another model's endpoint may suit it."""


class MeterValue(NamedTuple):
    watts: float
    stamp: str | None = None  # When the meter last measured, in its own terms, if it says.


Meter = Callable[[], MeterValue]


class _Endpoint(NamedTuple):
    """Where a kind of meter keeps its watts. {} stands for the table's `sensor`."""

    request: str
    path: str


_SHELLY_1 = [_Endpoint("/meter/{}", "power"), _Endpoint("/status", "meters.{}.power")]
_SHELLY_2 = [
    _Endpoint("/rpc/Switch.GetStatus?id={}", "apower"),
    _Endpoint("/rpc/PM1.GetStatus?id={}", "apower"),
    _Endpoint("/rpc/EM1.GetStatus?id={}", "act_power"),
]
# The same address switches a Tasmota's relay, so the command is fixed.
_TASMOTA = "/cm?cmnd=Status%2010"
PRESETS = {
    "shelly": _SHELLY_2 + _SHELLY_1,
    "shelly1": _SHELLY_1,
    "shelly2": _SHELLY_2,
    "tasmota": [
        _Endpoint(_TASMOTA, "StatusSNS.ENERGY.Power"),
        _Endpoint(_TASMOTA, "StatusSNS.ENERGY.Power.{}"),
    ],
    "esphome": [_Endpoint("/sensor/{}", "value")],
    "homeassistant": [_Endpoint("/api/states/{}", "state")],
    "prometheus": [_Endpoint("/api/v1/query?query={}", "data.result.0.value.1")],
}
_SENSOR_EXAMPLES = {
    "esphome": "Power",
    "homeassistant": "sensor.rack_power",
    "prometheus": "plug_power_watts",
}


def _at(reply: Any, path: str) -> Any:
    """The value at a dotted path such as "meters.0.power", or None."""
    for key in filter(None, path.split(".")):
        if isinstance(reply, list) and key.isdecimal() and int(key) < len(reply):
            reply = reply[int(key)]
        elif isinstance(reply, dict):
            reply = reply.get(key)
        else:
            return None
    return reply


def _watts(value: Any, unit: str, path: str) -> float:
    if value is None or isinstance(value, bool | list | dict):
        raise _WrongEndpoint(
            f"its reply has no number at '{path}' (check `kind`, `sensor` and `path`)"
        )
    if unit not in UNITS:
        raise NoReading(f"its sensor measures in {unit[:10]}, which is not a unit of power")
    try:
        watts = float(value) * UNITS[unit]
    except (ValueError, OverflowError):
        raise NoReading("it reports its value as unavailable") from None
    # No running machine draws nothing, so zero is a meter on another socket, or one starting up.
    if not 0 < watts <= MAX_WATTS:
        raise NoReading(f"it shows {watts:g} W, which a running rig cannot draw")
    return round(watts, 3)


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise _WrongEndpoint("its reply is not JSON") from None


class _JsonMeter:
    def __init__(self, table: MeterConfig, url: httpx2.URL, client: httpx2.Client) -> None:
        self.table = table
        self.url = url
        self.client = client
        self.endpoints = PRESETS.get(table.kind, [_Endpoint("", "")])
        self.sensor = table.sensor or "0"
        self.login = None
        password = reveal(table.password) if table.password else url.password
        if password:
            self.login = (table.user or url.username or "admin", password)
        if table.token:
            client.headers["Authorization"] = f"Bearer {reveal(table.token).strip()}"

    def _address(self, endpoint: _Endpoint, sensor: str) -> httpx2.URL:
        base = self.url.copy_with(userinfo=b"")
        if not endpoint.request:
            return base
        asked = httpx2.URL(endpoint.request.format(quote(sensor, safe="")))
        # People paste the whole address from the meter's manual; a reverse proxy adds a prefix.
        # So only what comes before the endpoint's first folder is kept.
        first_folder = asked.path.split("/")[1]
        prefix = f"{base.path}/".partition(f"/{first_folder}/")[0].rstrip("/")
        query = {**base.params, **asked.params}
        if self.table.kind == "tasmota" and self.login:
            query |= {"user": self.login[0], "password": self.login[1]}
        encoded = "&".join(f"{quote(key)}={quote(value, safe='')}" for key, value in query.items())
        return base.copy_with(path=prefix + asked.path, query=encoded.encode() or None)

    def _get(self, url: httpx2.URL) -> Any:
        deadline = time.monotonic() + HTTP_TIMEOUT_S
        try:
            with self.client.stream("GET", url) as response:
                body = net.read_body(response.iter_bytes(), MAX_REPLY_BYTES, deadline)
        except net.ReplyTooLong as error:
            raise NoReading(f"its reply {error}") from None
        except httpx2.HTTPError as error:
            hint = ": set verify = false for its own certificate" if "CERT" in str(error) else ""
            raise NoReading(f"it does not answer ({type(error).__name__}{hint})") from None
        if response.status_code == 401 and self.login and self.client.auth is None:
            # One object for the whole run: a Shelly refuses a client that keeps asking for nonces.
            if "digest" in response.headers.get("WWW-Authenticate", "").lower():
                self.client.auth = httpx2.DigestAuth(*self.login)
            else:
                self.client.auth = httpx2.BasicAuth(*self.login)
            return self._get(url)
        if response.status_code in (401, 403):
            raise NoReading("it refuses us (check `user` and `password`, or `token`)")
        if not response.is_success:
            raise _WrongEndpoint(
                f"it answers HTTP {response.status_code} (check `kind` and `sensor`)"
            )
        return _parsed(body)

    def _read(self, endpoint: _Endpoint) -> MeterValue:
        reply = self._get(self._address(endpoint, self.sensor))
        path = self.table.path or endpoint.path.format(self.sensor)
        unit, stamp = None, None
        match self.table.kind:
            case "homeassistant":
                unit = _at(reply, "attributes.unit_of_measurement")
                times = [_at(reply, key) for key in ("last_reported", "last_updated")]
                stamp = str(times) if any(times) else None
            case "esphome":
                unit = str(_at(reply, "state")).partition(" ")[2]
            case "prometheus":
                if _at(reply, "data.result.1"):
                    raise NoReading("its query gives several series (narrow `sensor` to one)")
                stamp = self._scraped(endpoint)
            case "tasmota" if _at(reply, "WARNING"):
                raise NoReading("it refuses us (check `user` and `password`)")
            case "shelly" | "shelly1" if (
                _at(reply, path.removesuffix("power") + "is_valid") is False
            ):
                raise NoReading("it marks its own reading as not valid")
        unit = self.table.unit or unit or "W"
        return MeterValue(_watts(_at(reply, path), str(unit), path), stamp)

    def _scraped(self, endpoint: _Endpoint) -> str | None:
        """A query's own time is always now; only timestamp() tells the age of the sample."""
        try:
            reply = self._get(self._address(endpoint, f"timestamp({self.sensor})"))
            seconds = float(_at(reply, endpoint.path))
        except (_WrongEndpoint, TypeError, ValueError):
            return None
        # A server that is not Prometheus may ignore the function, and give watts again.
        return str(seconds) if seconds > MAX_WATTS else None

    def __call__(self) -> MeterValue:
        """Try each endpoint of this kind of meter, and keep to the first that works."""
        faults = []
        for endpoint in self.endpoints:
            try:
                shown = self._read(endpoint)
            except _WrongEndpoint as fault:
                faults.append(fault)
            else:
                self.endpoints = [endpoint]
                return shown
        raise faults[0]


def _run(words: list[str], table: MeterConfig) -> MeterValue:
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.call(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                timeout=COMMAND_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise NoReading(f"its command took over {COMMAND_TIMEOUT_S:.0f} s") from None
        except OSError as error:
            raise NoReading(f"its command cannot be started ({error.strerror})") from None
        output.seek(0)
        printed = output.read(MAX_REPLY_BYTES)
    if status:
        raise NoReading(f"its command ended with status {status}")
    if table.path:
        return MeterValue(_watts(_at(_parsed(printed), table.path), table.unit or "W", table.path))
    found = printed_watts(printed.decode(errors="replace"))
    if found is None:
        raise NoReading("its command printed neither one number nor a number followed by W")
    number, unit = found
    return MeterValue(_watts(number, unit or table.unit or "W", ""))


@contextmanager
def open_meter(table: MeterConfig) -> Iterator[Meter | None]:
    """None for a manual meter. A table that cannot work is refused; the meter is not yet asked."""
    if table.kind == "manual":
        yield None
    elif table.kind == "command":
        if not table.command:
            raise BenchError("bench.toml: a meter of kind 'command' needs a `command`. Add it.")
        try:
            words = arguments(table.command)
        except BenchError:
            raise BenchError("bench.toml: the meter's `command` has an open quote.") from None
        yield lambda: _run(words, table)
    else:
        url = _checked_url(table)
        with net.client(str(url), verify=table.verify, timeout=HTTP_TIMEOUT_S) as client:
            yield _JsonMeter(table, url, client)


def _checked_url(table: MeterConfig) -> httpx2.URL:
    needs = f"bench.toml: a meter of kind '{table.kind}' needs"
    try:
        url = httpx2.URL(net.full_url(table.url or ""))
    except BenchError:
        raise BenchError(f'{needs} an HTTP address, as in url = "http://10.0.0.9".') from None
    if table.kind in _SENSOR_EXAMPLES and not table.sensor:
        raise BenchError(f'{needs} a sensor, as in sensor = "{_SENSOR_EXAMPLES[table.kind]}".')
    if table.kind == "json" and table.path is None:
        raise BenchError(f'{needs} the path of the number, as in path = "meters.0.power".')
    return url


def check_meter(table: MeterConfig) -> float | None:
    """The watts that it shows now; None for a manual meter. A `BenchError` says what is wrong."""
    with open_meter(table) as meter:
        try:
            return meter().watts if meter else None
        except NoReading as fault:
            raise NoReading(f"No reading from the meter: {fault}.") from None
