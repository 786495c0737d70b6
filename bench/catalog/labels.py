"""What readers call the built-in suites, their prompts and their kinds of question."""

from bench.records import Axis, Case, Text

TITLES = {
    "speed": Text(en="Speed", tr="Hız"),
    "thinkbench": Text(en="Thinkbench"),
    "hardbench": Text(en="Hardbench"),
    "cve": Text(en="CVE triage", tr="CVE değerlendirmesi"),
}
# An owner's set is named after a private file, so pages call it this unless a note shows its text.
OWN_SET = "testset"
OWN_SET_TITLE = Text(en="Private test set", tr="Özel test kümesi")

SPEED_PROMPTS = {
    "code": Text(en="Code prompt", tr="Kod istemi"),
    "prose": Text(en="Prose prompt", tr="Düzyazı istemi"),
    "load": Text(en="Cold start", tr="Soğuk başlangıç"),
}
THINKBENCH_QUESTIONS = {
    "python": Text(en="Python function", tr="Python işlevi"),
    "bash": Text(en="Backup script", tr="Yedekleme betiği"),
    "turkish-knowledge": Text(en="Turkish knowledge", tr="Türkçe bilgi sorusu"),
    "turkish-creative": Text(en="Turkish creative writing", tr="Türkçe yaratıcı yazı"),
    "logic": Text(en="Logic puzzle", tr="Mantık bulmacası"),
}
CVE_GROUPS = {
    "upgrade": Text(en="Upgrades", tr="Sürüm yükseltme"),
    "triage": Text(en="Triage", tr="Zafiyet değerlendirme"),
    "recent": Text(en="Recent additions", tr="Son eklenenler"),
    "ranking": Text(en="Risk ranking", tr="Risk sıralaması"),
    "nonexistent": Text(en="Non-existent id", tr="Var olmayan CVE"),
}

PROMPT_LENGTH = Axis(
    name="prompt_tokens",
    label=Text(en="Prompt length (tokens)", tr="İstem uzunluğu (token)"),
    place_label=Text(en="%(place)s-token prompt", tr="%(place)s tokenlık istem"),
    zero_label=Text(en="Empty context", tr="Boş bağlam"),
    scale="log",
)


def speed_case(name: str, question: str | None = None) -> Case:
    """A case of a speed run. A name that is a number is a prompt of that many tokens."""
    if name.isdecimal():
        return Case(id=name, axis=PROMPT_LENGTH.name, place=int(name))
    return Case(id=name, question=question, label=SPEED_PROMPTS.get(name))


def unlisted_case(name: str) -> Case:
    """A case that has samples but is in no recipe, such as the cold start."""
    return Case(id=name, label=SPEED_PROMPTS.get(name))


def prompt_tokens(case: Case) -> int | None:
    """The prompt's length, if the case is one."""
    if case.axis == PROMPT_LENGTH.name and case.place is not None:
        return int(case.place)
    return None
