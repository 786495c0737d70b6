"""From real commands to git and a built site, with a different marker in every input.

Only the markers in `LEARNED` are ever named as private. Each of the others must be stopped by its
shape, or by an edition having no place for it.
"""

import gzip
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from bench.files import Home
from bench.privacy.scrub import PLACEHOLDER
from bench.site.starter import init_site
from tests.support.publishing import PAGE, approve, note, pages, public_text, write
from tests.support.runs import speed_run
from tests.support.scripted import Model, Reply, ScriptedEngine, question
from tests.support.sites import mkdocs, text_of

LEARNED = "zqxrig zqxname zqxmachine zqxlogin zqxapikey zqxspare"
ANSWER = f"{LEARNED} zqxanswer.lan 192.168.201.7 me@zqxmail.org http://zqxurl:8000 /home/zqxhome/a"
CONFIG = """
[private]
names = ["zqxname"]
[rigs.zqxrig]
gpus = ["RTX 3090"]
[rigs.spare]
ssh = "zqxssh@zqxspare"
meter = {{ kind = "shelly", url = "http://192.168.201.9", password = "zqxmeter" }}
[engines.zqxengine]
url = "{url}"
rig = "zqxrig"
api_key = "zqxapikey"
[models."zqxname/tiny:8b"]
source = "smb://zqxsource/models"
"""
TARGET = """
import json, sys
for line in sys.stdin:
    print("zqxstderr", file=sys.stderr)
    print(json.dumps({"answer": "Ask zqxtarget.internal.", "sources": ["zqxdoc.md"]}), flush=True)
"""


def git(folder, *arguments):
    who = ["-c", "user.name=Owner", "-c", "user.email=owner@example.org"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


def markers(folder):
    found = set()
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if path.is_file() and name.parts[0] != ".git":
            content = (
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            )
            text = f"{name} {content.decode(errors='replace')}".lower()
            found.update(re.findall(r"zqx[a-z]+|192\D168\D201", text))
    return found


def measure(bench, home):
    errors = [Reply(status=400, error="zqxerror")]

    def reply(body):
        if "Where" in question(body):
            return Reply(ANSWER, thinking="zqxthinking")
        return errors.pop() if errors and body["options"]["num_predict"] > 8 else Reply()

    model = Model("zqxname/tiny:8b", parameters={"stop": "zqxstop"})
    line = {"question": "Where is zqxquestion.lan?", "must_contain": ["zqxexpected.lan"]}
    write(home.root / "suites" / "zqxname.jsonl", json.dumps(line))
    write(home.root / "suites" / "zqxscript.py", TARGET)
    with ScriptedEngine(reply=reply, models=[model], api_key="zqxapikey") as engine:
        write(home.root / "bench.toml", CONFIG.format(url=engine.url))
        labels = ["--label", "nas=zqxlabel.home.arpa", "--label", "password=zqxpassword"]
        options = ["--model", model.name, "--repeats", 3, "--lengths", 300, *labels]
        runs = bench("run", "speed", "suites/zqxname.jsonl", *options, "--json").data
    command = f'"{sys.executable}" suites/zqxscript.py'
    runs += bench(
        "run", "suites/zqxname.jsonl", "--target-command", command, "--json", status=1
    ).data

    captured = Path(__file__).parents[1] / "importers" / "captures" / "bench.json"
    text = captured.read_text(encoding="utf-8").replace("models/", "/srv/zqxfolder/zqxrig-")
    write(home.results / "zqxfile.json", text.replace('"auto"', '"RPC[192.168.201.5:50052]"'))
    bench("import", home.results / "zqxfile.json", "--label", "on=zqximport.local")
    return [run["id"] for run in runs]


def test_no_marker_reaches_the_site_or_git(bench, home, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "zqxmachine")
    monkeypatch.setenv("LOGNAME", "zqxlogin")
    init_site(home.root, ("en", "tr"))
    speed, *scored = measure(bench, home)
    for run in scored:
        bench(
            "verdict",
            f"{run}:1:1",
            "--score",
            0.5,
            "--reason",
            "zqxverdict.lan",
            "--by",
            "zqxlogin",
        )
    body = "Zqxnamedeki [grafik](http://zqxlink:3000/) %2FUsers%2Fzqxescaped%2F, TensorRT 10.3.0.26"
    body += "\n\n```\nMar  2 09:14:55 zqxlog ollama[912]: loading\n```\n"
    names = list(pages(bench))
    assert len(names) == 4
    for name in names:
        note(home, name, body, title="On ZQXRIG", show_text="yes")
    approve(bench, *names, "--by", "zqxlogin", "--unreviewed")
    bench("exclude", speed, "--reason", "zqxexclusion")
    approve(bench, "--reason", "zqxreason.lan was busy.")
    imported = next(name for name in names if name.endswith("imported"))
    bench("withdraw", imported, "--reason", "It ran on zqxwithdrawal.lan.")

    stored = markers(home.results)
    assert {"zqxerror", "zqxthinking", "zqxdoc", "zqxfolder", "zqxtarget", "zqxexclusion"} <= stored
    mkdocs(home)
    shown = " ".join(text_of(home, name) for name in names)
    for words in (
        "[host]deki",
        "[address] [email]",
        "[log removed]",
        "[host] was busy",
        "10.3.0.26",
    ):
        assert words in shown
    assert markers(home.root / "site") == set()

    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "Publish"]):
        git(home.root, *arguments)
    clone = Home(tmp_path / "clone")
    git(tmp_path, "clone", home.root, clone.root)
    mkdocs(clone, CI="true")
    assert "10.3.0.26" in " ".join(text_of(clone, name) for name in names)
    assert markers(clone.root) == set()


def test_a_lab_of_common_names_is_published_whole(bench, home):
    init_site(home.root)
    rigs = ["big", "local", "3090", "llama", "main", "test", "bench", "gpu"]
    write(home.root / "bench.toml", "".join(f"[rigs.{rig}]\n" for rig in rigs))
    speed_run(home, private_names=["ubuntu", "server", "pve", "runner", "admin", "user", "grace"])
    body = "A big local 3090 runs llama on an Ubuntu server, after a grace period, for any user."
    note(home, PAGE, body)
    approve(bench)
    mkdocs(home)
    assert body in text_of(home, PAGE)
    assert not PLACEHOLDER.search(public_text(home))


@pytest.mark.parametrize("value", ["ambar.lan", "192.168.4.4", "10.3.0.26"])
def test_a_leak_that_no_approval_saw_fails_the_build_and_leaves_no_site(bench, home, value):
    init_site(home.root)
    settings = home.root / "mkdocs.yml"
    text = settings.read_text(encoding="utf-8")
    write(settings, f"{text}copyright: Hosted by {value}\n")
    output = mkdocs(home, ok=False)
    assert "bench approve" in output
    assert not (home.root / "site").exists()
    assert value in bench("approve", "mkdocs.yml", "--yes", status=1).output
    mkdocs(home, ok=False)
    assert not (home.root / "site").exists()
