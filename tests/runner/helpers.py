import json

from tests.support.scripted import COMMAND, write_gguf


def on(engine, *models):
    """The options that name a scripted engine and its models."""
    options = ["--engine", engine.url]
    for model in models or ["tiny"]:
        options += ["--model", model]
    return options


def declare_rigs(home, **engines):
    """Give each scripted engine a rig of its own, as if it were behind a tunnel."""
    tables = [
        f'[rigs.{name}]\ngpus = ["RTX 3090"]\n'
        f'[engines.{name}]\nurl = "{engine.url}"\nrig = "{name}"\n'
        for name, engine in engines.items()
    ]
    (home.root / "bench.toml").write_text("".join(tables), encoding="utf-8")


def own_server(home, *flags):
    """Have bench start the scripted engine as its llama-server. Gives the options for that."""
    command = json.dumps([*COMMAND, *map(str, flags)])
    (home.root / "bench.toml").write_text(f"[engines.own]\ncommand = {command}\n", encoding="utf-8")
    return ["--engine", "own", "--model", write_gguf(home.root / "tiny.gguf")]
