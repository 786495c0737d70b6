"""What readers call the statuses, conditions and parts of a setup that every edition shares."""

from bench.site.text.language import message

GAPS = {
    "failed": message("request failed"),
    "beyond_context": message("beyond the context"),
    "out_of_memory": message("out of memory"),
    "cached": message("prompt was cached"),
    "truncated": message("prompt was cut"),
    "off_length": message("wrong prompt length"),
    "too_short": message("too short to time"),
    "suspect": message("clocks disagreed"),
    "disturbed": message("disturbed by other work"),
    "client_bound": message("bench could not keep up"),
}
# The sources that a reader should weigh differently. An import is marked once, for its page.
SOURCES = {
    "stream": message("stream clock"),
    "estimated": message("estimated"),
    "typed": message("typed in"),
    "transcribed": message("transcribed"),
}
THROTTLES = {
    "power_cap": message("Power limit"),
    "thermal": message("Heat"),
    "hardware": message("Hardware slowdown"),
    "power_brake": message("Power brake"),
}
# A sentence for each condition, and the term that the Method page explains it under.
CONDITIONS = {
    "busy": (
        message("Measured on a busy rig, so no winner is named from these figures: %(who)s."),
        "busy",
    ),
    "unwatched": (
        message(
            "Other work on the rig could not be watched, so only the spread of the samples "
            "guards these figures: %(who)s."
        ),
        "unwatched",
    ),
    "plain_build": (
        message(
            "The engine's build ignores the CPU's vector instructions, so work on the CPU is "
            "slower than it need be: %(who)s."
        ),
        "plain-build",
    ),
    "parallel": (
        message("Several questions were asked at once, so there are no times: %(who)s."),
        "",
    ),
    "cannot_think": (message("Cannot think, and answered without thinking: %(who)s."), ""),
    "transcribed": (
        message("Transcribed from a table, and never ranked against measured figures: %(who)s."),
        "imported",
    ),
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
    "cpu_features": message("CPU features of the build"),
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
    "think": message("Thinking"),
}
