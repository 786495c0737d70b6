"""Opening an engine in a test."""

from contextlib import contextmanager

from bench.config import Config, EngineConfig
from bench.engines import EngineChoice, open_engine
from bench.files import Home
from bench.records import Message, Request, Sampling
from bench.rigs import open_rig


@contextmanager
def opened(url=None, model="tiny", *, settings=None, models=None, rig_table=None, **table):
    """With neither `url` nor `command`, bench's own llama-server. Logs go to the working folder."""
    engine = EngineConfig(url=url, **table) if url or table else None
    config = Config(models=models or {})
    with open_rig(None, rig_table, print) as rig:
        choice = EngineChoice(engine, str(model), rig, config, settings or {}, Home.find())
        with open_engine(choice) as client:
            yield client


def request(text="What is the capital of Türkiye?", *, timed=False, tools=(), **sampling):
    messages = [Message(role="system", content="Be brief."), Message(role="user", content=text)]
    return Request(messages=messages, sampling=Sampling(**sampling), timed=timed, tools=list(tools))
