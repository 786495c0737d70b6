import base64
import hashlib
import re
import sys

import pytest

from bench.config import MeterConfig
from bench.errors import BenchError
from bench.rigs.meters import check_meter, open_meter
from bench.rigs.probe.keeper import free_port
from tests.support.meter import meter

SECRET = "s3cr&t pass"
TASMOTA = "/cm?cmnd=Status%2010"


def tasmota(power):
    return {"StatusSNS": {"ENERGY": {"Total": 12.198, "Power": power}}}


def prometheus(*values):
    return {"status": "success", "data": {"result": [{"value": [1786710645.2, v]} for v in values]}}


def entity(state, unit="W"):
    return {"state": state, "attributes": {"unit_of_measurement": unit}}


def read(answer, suffix="", **table):
    with meter(answer) as url:
        return check_meter(MeterConfig(url=url + suffix, **table))


@pytest.mark.parametrize(
    ("table", "path", "reply"),
    [
        ({"kind": "shelly"}, "/rpc/Switch.GetStatus?id=0", {"id": 0, "apower": 412.4}),
        ({"kind": "shelly"}, "/meter/0", {"power": 412.4, "is_valid": True}),
        ({"kind": "shelly1"}, "/status", {"meters": [{"power": 412.4}]}),
        ({"kind": "shelly2"}, "/rpc/PM1.GetStatus?id=0", {"apower": 412.4}),
        ({"kind": "shelly2", "sensor": "1"}, "/rpc/EM1.GetStatus?id=1", {"act_power": 412.4}),
        ({"kind": "shelly", "suffix": "/plug/"}, "/plug/meter/0", {"power": 412.4}),
        ({"kind": "tasmota"}, TASMOTA, tasmota(412.4)),
        ({"kind": "tasmota", "sensor": "1"}, TASMOTA, tasmota([9, 412.4])),
        ({"kind": "tasmota", "suffix": "/cm?cmnd=Power%20Off"}, TASMOTA, tasmota(412.4)),
        (
            {"kind": "esphome", "sensor": "Rack Power"},
            "/sensor/Rack%20Power",
            {"value": 0.4124, "state": "0.41 kW"},
        ),
        ({"kind": "homeassistant", "sensor": "sensor.a"}, "/api/states/sensor.a", entity("412.4")),
        (
            {"kind": "homeassistant", "sensor": "sensor.a"},
            "/api/states/sensor.a",
            entity("0.4124", "kW"),
        ),
        (
            {"kind": "prometheus", "sensor": 'w{a="b+c"}'},
            "/api/v1/query?query=w%7Ba%3D%22b%2Bc%22%7D",
            prometheus("412.4"),
        ),
        (
            {"kind": "json", "suffix": "/x?y=1", "path": "pm1:0.1.p", "unit": "mW"},
            "/x?y=1",
            {"pm1:0": [{}, {"p": "412400"}]},
        ),
    ],
)
def test_each_kind_of_meter_is_read(table, path, reply):
    assert read(lambda request: reply if request.path == path else (404, {}), **table) == 412.4


@pytest.mark.parametrize(
    "value", [None, True, "unavailable", "NaN", -3, 0, 9.22e18, 10**400, [412], {}], ids=type
)
def test_what_is_not_a_power_is_no_reading(value):
    with pytest.raises(BenchError, match="No reading from the meter"):
        read(lambda _: {"p": value}, kind="json", path="p")


@pytest.mark.parametrize(
    ("kind", "reply", "why"),
    [
        ("homeassistant", entity("12.2", "kWh"), "kWh, which is not a unit of power"),
        ("prometheus", prometheus("1", "2"), "several series"),
        ("prometheus", prometheus(), "no number"),
        ("tasmota", {"WARNING": "Need user=<username>&password=<password>"}, "refuses us"),
        ("shelly1", {"power": 412, "is_valid": False}, "not valid"),
        ("shelly", b"<html>", "not JSON"),
        ("shelly", b"[" * 100_000, "not JSON"),
        ("shelly", (401, {}), "refuses us"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_reply_is_explained(kind, reply, why):
    with pytest.raises(BenchError, match=why):
        read(lambda _: reply, kind=kind, sensor="0")


def test_a_shelly_is_answered_with_sha_256_digest_and_asked_for_one_nonce():
    challenges = []

    def sha(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    def shelly(request):
        sent = dict(re.findall(r'(\w+)="?([^",]+)', request.headers.get("Authorization", "")))
        proof = [sent.get("nc", ""), sent.get("cnonce", ""), "auth", sha("GET", request.path)]
        if sent.get("response") == sha(sha("admin", "plug", SECRET), "n1", *proof):
            return {"apower": 412.4}
        challenges.append(request.path)
        challenge = 'Digest qop="auth", realm="plug", nonce="n1", algorithm=SHA-256'
        return 401, {"WWW-Authenticate": challenge}

    with (
        meter(shelly) as url,
        open_meter(MeterConfig(kind="shelly", url=url, password=SECRET)) as m,
    ):
        m()
        challenges.clear()
        assert [m().watts, m().watts] == [412.4, 412.4]
    assert not challenges


def test_basic_bearer_and_query_logins(monkeypatch):
    monkeypatch.setenv("METER_SECRET", SECRET)

    def guarded(header, reply):
        return lambda request: reply if request.headers["Authorization"] == header else (401, {})

    basic = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    secret = {"env": "METER_SECRET"}
    assert read(guarded(basic, {"power": 1}), kind="shelly1", user="me", password=secret) == 1
    bearer = guarded(f"Bearer {SECRET}", entity("2"))
    assert read(bearer, kind="homeassistant", sensor="s", token=secret) == 2
    query = f"{TASMOTA}&user=admin&password=s3cr%26t%20pass"
    assert read(lambda r: tasmota(3 * (r.path == query)), kind="tasmota", password=SECRET) == 3


@pytest.mark.parametrize(
    "table",
    [
        {"kind": "tasmota", "url": "http://me:hunter2@127.0.0.1:{}/hunter2?password=hunter2"},
        {"kind": "tasmota", "url": "ftp://me:hunter2@127.0.0.1:{}"},
        {"kind": "command", "command": "no-such-program --password hunter2"},
        {"kind": "command", "command": "kasa --password 'hunter2"},
        {"kind": "command", "command": "sh -c 'echo hunter2; echo hunter2 >&2; exit 1'"},
    ],
)
def test_a_message_never_holds_a_secret(table, capfd):
    with pytest.raises(BenchError) as caught:
        check_meter(MeterConfig(**{key: text.format(free_port()) for key, text in table.items()}))
    assert "hunter2" not in str(caught.value) + str(capfd.readouterr())


@pytest.mark.parametrize(
    ("printed", "table"),
    [
        ("412.5", {}),
        ("412,5\r\n", {}),
        ('VAR ups1 ups.realpower "412.5"', {}),
        ("Sensor 7\n Instantaneous power reading:   412.5 Watts\n Minimum: 80 Watts", {}),
        ("Current: 1.8 A\nToday: 871 Wh\nPower: 412500 mW", {}),
        ("0.4125", {"unit": "kW"}),
        ('{"power_mw": 412500, "voltage_mv": 229600}', {"path": "power_mw", "unit": "mW"}),
    ],
)
def test_a_commands_output_is_read(printed, table):
    command = [sys.executable, "-c", f"print({printed!r})"]
    assert check_meter(MeterConfig(kind="command", command=command, **table)) == 412.5


@pytest.mark.parametrize("printed", ["230 1.8 412", "1,200 W", "", "-5 W"])
def test_a_commands_unclear_output_is_no_reading(printed):
    with pytest.raises(BenchError, match="No reading"):
        check_meter(MeterConfig(kind="command", command=["echo", printed]))


@pytest.mark.parametrize(
    ("table", "missing"),
    [
        ({"kind": "shelly"}, "url ="),
        ({"kind": "esphome", "url": "127.0.0.1"}, "sensor ="),
        ({"kind": "json", "url": "127.0.0.1"}, "path ="),
        ({"kind": "command"}, "`command`"),
    ],
)
def test_an_incomplete_table_says_what_to_add(table, missing):
    with pytest.raises(BenchError, match=missing), open_meter(MeterConfig(**table)):
        pass
