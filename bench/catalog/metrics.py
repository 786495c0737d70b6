"""The metrics of the built-in suites, of power readings and of imported results."""

from typing import Literal

from bench.catalog import explanations
from bench.records import Metric, Text


def total(
    name: str,
    label: Text,
    better: Literal["lower"] | None = None,
    about: Text | None = None,
    warning: Literal["none", "page", "headline"] = "none",
) -> Metric:
    """A count that is added up over the whole run."""
    return Metric(
        name=name,
        label=label,
        about=about,
        warning=warning,
        unit="",
        better=better,
        interval="count",
        per_case=False,
        overall=True,
    )


def _power(name: str, label: Text, unit: str, about: Text | None = None) -> Metric:
    """Power or energy over the whole run, as a range from the lowest reading to the highest."""
    return Metric(
        name=name,
        label=label,
        about=about,
        unit=unit,
        better="lower",
        interval="range",
        per_case=False,
        overall=True,
        topic="energy",
    )


# Timed prompts.
DECODE = Metric(
    name="decode_tokens_per_s",
    label=Text(en="Decode speed", tr="Üretim hızı"),
    about=explanations.DECODE,
    unit="tok/s",
    better="higher",
    chart="line",
    headline=1,
    topic="speed",
)
PREFILL = Metric(
    name="prefill_tokens_per_s",
    label=Text(en="Prefill speed", tr="İstem işleme hızı"),
    about=explanations.PREFILL,
    unit="tok/s",
    better="higher",
    chart="line",
    headline=2,
    headline_from=512,  # Shorter prompts time mostly overhead. This is llama-bench's default.
    topic="speed",
)
PROMPT_AND_ANSWER = Metric(
    name="total_tokens_per_s",
    label=Text(en="Prompt and answer together", tr="İstem ve yanıt birlikte"),
    unit="tok/s",
    better="higher",
    topic="speed",
)
FIRST_TOKEN = Metric(
    name="first_token_s",
    label=Text(en="Time to first token", tr="İlk token süresi"),
    about=explanations.WAITING_TIME,
    unit="s",
    better="lower",
    topic="speed",
)
FIRST_ANSWER = Metric(
    name="first_answer_s",
    label=Text(en="Time until the answer starts", tr="Yanıt başlayana kadar geçen süre"),
    unit="s",
    better="lower",
    topic="speed",
)
REQUEST_TIME = Metric(
    name="seconds_per_answer",
    label=Text(en="Time per answer", tr="Yanıt süresi"),
    about=explanations.WAITING_TIME,
    unit="s",
    better="lower",
    topic="speed",
)
DRAFT_ACCEPTANCE = Metric(
    name="draft_acceptance",
    label=Text(en="Draft acceptance", tr="Taslak kabul oranı"),
    about=explanations.DRAFT_ACCEPTANCE,
    unit="share",
    format="percent",
    better="higher",
)
LOAD_TIME = Metric(
    name="load_s",
    label=Text(en="Cold load time", tr="Soğuk yükleme süresi"),
    about=explanations.LOAD_TIME,
    unit="s",
    better="lower",
)

# The quality of answers.
SCORE = Metric(
    name="score",
    label=Text(en="Score", tr="Puan"),
    unit="share",
    format="percent",
    better="higher",
    interval="wilson",
    overall=True,
    topic="quality",
    against=["seconds_per_answer"],
    headline=1,
)
HIT_AT_K = Metric(
    name="hit_at_k",
    label=Text(en="Hit@k"),
    about=explanations.HIT_AT_K,
    unit="share",
    format="percent",
    better="higher",
    interval="wilson",
    overall=True,
    topic="quality",
    headline=2,
)
MRR = Metric(
    name="mrr",
    label=Text(en="Mean reciprocal rank", tr="Ortalama ters sıra (MRR)"),
    about=explanations.MRR,
    unit="",
    format="decimal",
    better="higher",
    interval="wilson",
    overall=True,
    topic="quality",
    headline=3,
)
JUDGE_SCORE = Metric(
    name="judge_score",
    label=Text(en="Judge's score", tr="Hakem puanı"),
    about=explanations.JUDGE_SCORE,
    unit="share",
    format="percent",
    better="higher",
    interval="wilson",
    overall=True,
    topic="quality",
    headline=4,
)
RIGHT = total("right", Text(en="Right", tr="Doğru"))
WRONG = total("wrong", Text(en="Wrong", tr="Yanlış"))
HIT_LIMIT = total(
    "hit_limit",
    Text(en="Ran into the limit", tr="Sınıra takılan yanıt"),
    about=explanations.HIT_LIMIT,
    warning="page",
)
TOOL_CALLS = total("tool_calls", Text(en="Tool calls", tr="Araç çağrısı"))
TOOL_ERRORS = total("tool_errors", Text(en="Tool errors", tr="Araç hatası"), better="lower")
FABRICATED_IDS = total(
    "fabricated_ids",
    Text(en="Fabricated ids", tr="Uydurulan CVE numarası"),
    better="lower",
    about=explanations.FABRICATED_IDS,
    warning="headline",
)
IDS_FROM_MEMORY = total(
    "ids_from_memory",
    Text(en="Ids from memory", tr="Ezberden yazılan CVE numarası"),
    better="lower",
    about=explanations.IDS_FROM_MEMORY,
)
UNCHECKED_IDS = total(
    "unchecked_ids",
    Text(en="Ids not checked", tr="Denetlenemeyen CVE numarası"),
    better="lower",
    about=explanations.UNCHECKED_IDS,
)
WRONG_LANGUAGE = total(
    "wrong_language",
    Text(en="Answers in the wrong language", tr="Yanlış dilde yanıt"),
    better="lower",
    about=explanations.WRONG_LANGUAGE,
)

# What an answer cost.
OUTPUT_TOKENS = Metric(
    name="output_tokens",
    label=Text(en="Tokens per answer", tr="Yanıt başına token"),
    unit="tokens",
    overall=True,
    chart="bars",
    headline=5,
    topic="effort",
)
THINKING_TOKENS = Metric(
    name="thinking_tokens",
    label=Text(en="Thinking tokens", tr="Düşünme tokenları"),
    about=explanations.THINKING_TOKENS,
    unit="tokens",
    overall=True,
    chart="bars",
    topic="effort",
)
ANSWER_TIME = REQUEST_TIME.model_copy(
    update={"overall": True, "chart": "bars", "headline": 6, "topic": "effort"}
)
ANSWER_DECODE = DECODE.model_copy(update={"overall": True, "chart": "none", "headline": None})

# Power and energy.
WALL_WATTS = _power(
    "wall_watts", Text(en="Wall power", tr="Prizden çekilen güç"), "W", explanations.WALL_WATTS
)
IDLE_WATTS = _power("idle_watts", Text(en="Idle wall power", tr="Boşta prizden çekilen güç"), "W")
JOULES_PER_TOKEN = _power(
    "joules_per_token",
    Text(en="Energy per token", tr="Token başına enerji"),
    "J",
    explanations.JOULES_PER_TOKEN,
).model_copy(update={"chart": "bars", "headline": 7})
WH_PER_1000_TOKENS = _power(
    "wh_per_1000_tokens", Text(en="Energy per 1,000 tokens", tr="1.000 token başına enerji"), "Wh"
)
GPU_WATTS = _power("gpu_watts", Text(en="GPU power", tr="GPU gücü"), "W", explanations.GPU_ONLY)
GPU_IDLE_WATTS = _power("gpu_idle_watts", Text(en="Idle GPU power", tr="Boşta GPU gücü"), "W")
GPU_JOULES_PER_TOKEN = _power(
    "gpu_joules_per_token",
    Text(en="GPU-only energy per token", tr="Token başına yalnızca GPU enerjisi"),
    "J",
    explanations.GPU_ONLY,
)
SUSTAINED_DECODE = Metric(
    name="sustained_tokens_per_s",
    label=Text(en="Sustained decode speed", tr="Sürekli yükte üretim hızı"),
    unit="tok/s",
    better="higher",
    interval="none",
    per_case=False,
    overall=True,
)
TEMPERATURE = Metric(
    name="temperature_c",
    label=Text(en="GPU temperature", tr="GPU sıcaklığı"),
    unit="°C",
    interval="none",
    per_case=False,
)

CORE_CLOCK = Metric(
    name="core_mhz",
    label=Text(en="GPU clock", tr="GPU saat hızı"),
    unit="MHz",
    interval="none",
    per_case=False,
)

# What pages draw over the time of a run, by name.
TRACED_METRICS = {m.name: m for m in (WALL_WATTS, GPU_WATTS, TEMPERATURE, CORE_CLOCK)}
POWER_METRICS = [
    WALL_WATTS,
    IDLE_WATTS,
    JOULES_PER_TOKEN,
    WH_PER_1000_TOKENS,
    GPU_WATTS,
    GPU_IDLE_WATTS,
    GPU_JOULES_PER_TOKEN,
    SUSTAINED_DECODE,
]
