"""Pasted log lines and tracebacks. They hold too many kinds of name to clean one by one."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Hit

_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|CRITICAL|FATAL|DBG|INF|WRN|ERR)\b"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}"
_PROGRAM = r"[\w.-]{1,63} [\w./@()-]{1,63}(?:\[\d+\])?: "
_MARGIN = r"[ \t>]{0,40}(?:[-*] )?"

# Wherever these start, the rest of the line is a log's.
_ANYWHERE = "|".join((
    r"\[GIN(?:-debug)?\] ",
    rf"\b(?:time|ts|t)=\"?{_STAMP}\"? (?:level|lvl)=",
    r"\blevel=\w+ (?:source|msg|ts|caller)=",
    rf"\b[^\W\d]{{3}} [ \d]?\d {_CLOCK} {_PROGRAM}",
    # CRITICAL after a date is more often a CVE's severity.
    rf"\[?\b{_STAMP}(?![ |]{{1,5}}CRITICAL)\]?[ |:-]{{1,5}}(?:[\w.]{{1,60}}[ |:-]{{1,5}})?"
    rf"\[?{_LEVEL}",
    rf"\b{_STAMP} (?:\[(?:error|warn|info|crit|notice)\]|[\w.-]{{1,63}} [\w.-]{{1,63}}\[\d+\]: )",
    rf"\b{_LEVEL} {{1,5}}\[?(?:\d{{4}}-)?\d\d-\d\d[ T]{_CLOCK}",
    rf"(?<!\S)\S{{1,64}} - \S{{1,64}} \[\d\d/\w{{3}}/\d{{4}}[: ]{_CLOCK}",
))  # fmt: skip
# These tell only at the start of a line.
_AT_START = "|".join((
    rf"\d{{4}}/\d\d/\d\d {_CLOCK} \S",
    rf"\[{_STAMP}[^\]\n]{{0,20}}\] ?\S",
    rf"\d{{4}}-\d\d-\d\dT{_CLOCK} {_PROGRAM}",
    rf"\[?(?:{_CLOCK}|\d?\d:\d\d[AP]M)\]? \[?{_LEVEL}",
    r"\[ {0,8}\d+\.\d{6}\] \S",
    rf"\[\w{{3}} \w{{3}} [ \d]\d {_CLOCK} \d{{4}}\] ",
    rf"[IWEF]\d{{4}} {_CLOCK} ",
    rf"{_LEVEL}:(?:[\w.]+:\S| {{3,}}\S)",
    r"(?:srv|slot) {1,16}\w+: ",
    r"(?:(?:llama|llm|ggml|common|sched|graph|clip|gguf)_\w+"
    r"|load_tensors|load_backend|print_info|system_info): +"
    r"(?![\w.\[\]]+ =|(?:str|int|bool|float)\b)",
    r"main: (?:server is|loading model|HTTP server|model loaded)",
    r"\{(?=[^\n]{0,400}\"(?:level|severity|stream)\": ?\")"
    r"(?=[^\n]{0,400}\"(?:time|ts|timestamp)\":)",
    r"at [\w$.<>/ \[\]]{1,200} ?\((?:[^\s()]{1,300}:\d+|Native Method|Unknown Source)\)",
    r"at (?:/|file:|node:)\S{1,300}:\d+:\d+",
    r"Exception in thread \"",
    r"File \"[^\"\n]{1,300}\", line \d+",
    r"goroutine \d+ \[|panic: \S|thread '[^'\n]{1,64}' panicked at ",
    r"/\S{1,300}\.go:\d+ \+0x",
    r"(?:Caused by: |Unhandled exception\. )?(?:\w+\.){2,12}\w+(?:Exception|Error)(?:: |$)",
    r"at [\w.<>`]{1,200}\([^()\n]{0,200}\) in \S{1,300}:line \d",
    r"kernel: (?:\[|[\w -]{1,40}: )",
    r"#\d{1,3} +0x[0-9a-f]{8,16} ",
    r"/\S{1,300}\.(?:cpp|cu|c|h):\d+: \S",
    rf"\[{_LEVEL} ?\]:? \S",
    r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.,]\d{3,9}\S{0,6}\s+[^\s|]",
    r"[\w.-]{1,63}-\d+ +\| \S[^|\n]*$",  # Docker Compose.
    r"[\w.@-]{1,63}\[\d{1,7}\]: [A-Z\[]",
))  # fmt: skip
_TRACEBACK = (
    r"Traceback \(most recent call last\):[^\n]*"
    r"(?:\n>?[ \t]+\S[^\n]*)*+(?:\n(?:> ?)?[\w.]+(?::[^\n]*|(?<=Error)|(?<=Interrupt)))?"
)
# A few lines between two of a log's are the log's too, unless they end as a sentence does.
_INSIDE_A_LOG = r"\r?\n(?:[^\n`]{0,500}[^\s`.:!?]\r?\n){1,8}[ \t>]*"


def find_tracebacks(decoded: DecodedText) -> Iterator[Hit]:
    for found in re.finditer(_TRACEBACK, decoded.text):
        yield Hit(*found.span(), "log")


def find_log_lines(decoded: DecodedText) -> Iterator[Hit]:
    if not any(sign in decoded.text for sign in ":[=(|#"):
        return
    patterns = (rf"((?:{_ANYWHERE})[^\n`]*)", rf"(?m)^{_MARGIN}`?((?:{_AT_START})[^\n]*)")
    lines = sorted(
        (found.start(1), found.start(1) + len(found[1].rstrip("`\r")))
        for pattern in patterns
        for found in re.finditer(pattern, decoded.text)
    )
    last_end = None
    for start, end in lines:
        joins = last_end and re.compile(_INSIDE_A_LOG).fullmatch(decoded.text, last_end, start)
        yield Hit(last_end if last_end and joins else start, end, "log", "worded")
        last_end = end
