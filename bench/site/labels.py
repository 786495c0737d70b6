"""What readers call our metrics, cases and statuses. An unknown name is shown as it is spelt."""

from bench.edition import Case, Hardware, Metric
from bench.site.language import Language, message
from bench.site.sheet import KIND

METRICS = {
    "decode_tokens_per_s": message("Decode speed"),
    "prefill_tokens_per_s": message("Prefill speed"),
    "total_tokens_per_s": message("Prompt and answer together"),
    "sustained_tokens_per_s": message("Sustained decode speed"),
    "seconds_per_answer": message("Time per answer"),
    "first_token_s": message("Time to first token"),
    "first_answer_s": message("Time until the answer starts"),
    "load_s": message("Cold load time"),
    "draft_acceptance": message("Draft acceptance"),
    "output_tokens": message("Tokens per answer"),
    "thinking_tokens": message("Thinking tokens"),
    "hit_limit": message("Ran into the limit"),
    "score": message("Score"),
    "hit_at_k": message("Hit@k"),
    "mrr": message("Mean reciprocal rank"),
    "right": message("Right"),
    "wrong": message("Wrong"),
    "judge_score": message("Judge's score"),
    "wall_watts": message("Wall power"),
    "idle_watts": message("Idle wall power"),
    "joules_per_token": message("Energy per token"),
    "wh_per_1000_tokens": message("Energy per 1,000 tokens"),
    "gpu_watts": message("GPU power"),
    "gpu_idle_watts": message("Idle GPU power"),
    "gpu_joules_per_token": message("GPU-only energy per token"),
    "temperature_c": message("GPU temperature"),
    "fabricated_ids": message("Fabricated ids"),
    "ids_from_memory": message("Ids from memory"),
    "unchecked_ids": message("Ids not checked"),
    "wrong_language": message("Answers in the wrong language"),
    "tool_errors": message("Tool errors"),
    "tool_calls": message("Tool calls"),
}
SUITES = {
    "speed": message("Speed"),
    "thinkbench": message("Thinkbench"),
    "hardbench": message("Hardbench"),
    "cve": message("CVE triage"),
    "testset": message("Private test set"),
}
PROMPTS = {
    "code": message("Code prompt"),
    "prose": message("Prose prompt"),
    "load": message("Cold start"),
}
QUESTIONS = {
    "python": message("Python function"),
    "bash": message("Backup script"),
    "turkish-knowledge": message("Turkish knowledge"),
    "turkish-creative": message("Turkish creative writing"),
    "logic": message("Logic puzzle"),
}
KINDS = {
    "upgrade": message("Upgrades"),
    "triage": message("Triage"),
    "recent": message("Recent additions"),
    "ranking": message("Risk ranking"),
    "nonexistent": message("Non-existent id"),
}
GAPS = {
    "failed": message("request failed"),
    "beyond_context": message("beyond the context"),
    "out_of_memory": message("out of memory"),
    "cached": message("prompt was cached"),
    "truncated": message("prompt was cut"),
    "off_length": message("wrong prompt length"),
    "too_short": message("too short to time"),
    "suspect": message("clocks disagreed"),
}
# The sources that a reader should weigh differently. An import is marked once, for its page.
SOURCES = {
    "stream": message("stream clock"),
    "estimated": message("estimated"),
    "typed": message("typed in"),
}
THROTTLES = {
    "power_cap": message("Power limit"),
    "thermal": message("Heat"),
    "hardware": message("Hardware slowdown"),
    "power_brake": message("Power brake"),
}
SETUP = {
    "suite": message("Suite"),
    "suite_sha256": message("Suite hash"),
    "measured_by": message("Measured by"),
    "tools": message("Tools"),
    "judge": message("Judge"),
    "gpu": message("Hardware"),
    "gpu_memory": message("GPU memory"),
    "cpu": message("CPU"),
    "driver": message("Driver"),
    "power_limit": message("Power limit"),
    "engine": message("Engine"),
    "engine_version": message("Engine version"),
    "backend": message("Backend"),
    "model": message("Model"),
    "model_sha256": message("SHA-256 of the weights"),
    "model_bytes": message("Model size in bytes"),
    "parameters": message("Parameters"),
    "quantisation": message("Quantisation"),
    "sampling": message("Sampling"),
}


def named(language: Language, names: dict[str, str], name: str) -> str:
    return language.say(names[name]) if name in names else name


def direction(language: Language, metric: Metric) -> str:
    if metric.better is None:
        return ""
    higher = metric.better == "higher"
    return language.say("higher is better") if higher else language.say("lower is better")


def setup_name(language: Language, name: str) -> str:
    return named(language, SETUP, name.removeprefix("setting.").removeprefix("label."))


def case_name(language: Language, case: Case, timed: bool) -> str:
    """`timed` tells a prompt of the speed suite from a question."""
    if case.tokens == 0:
        return language.say("Empty context")
    if case.tokens is not None:
        return language.say("%(length)s-token prompt", length=language.fixed(case.tokens))
    if case.id.startswith(KIND):
        return named(language, KINDS, case.id.removeprefix(KIND))
    if timed:
        return named(language, PROMPTS, case.id)
    if case.id.isdigit():
        return language.say("Question %(id)s", id=case.id)
    return named(language, QUESTIONS, case.id)


def hardware_name(language: Language, hardware: Hardware) -> str:
    return language.say("Unknown hardware") if hardware.origin == "unknown" else hardware.name
