"""The built-in scorers' reasons in another language.

They are stored as English sentences, and recognised by their form. Any other stays as it is.
"""

import re
from functools import cache

from bench.site.language import Language, message

MAX_CHARACTERS = 1000
_SENTENCES = [
    message("Ran into the token limit before it finished."),
    message("Repeated itself until the engine gave up."),
    message("The answer is empty."),
    message("Missing %(phrase)s."),
    message("Contains %(phrase)s, which it must not."),
    message("Gave no number; expected %(expected)s."),
    message("Answered %(given)s; expected %(expected)s."),
    message("It ran into the token limit, or looped, before it finished."),
    message("There is no summary block."),
    message("It recommends no version."),
    message("The newest clean release is %(version)s."),
    message("No stable release is clean."),
    message("%(version)s is clean, but not the newest."),
    message("%(version)s is no release from %(installed)s up."),
    message("%(version)s is yanked or deprecated."),
    message("%(version)s is a pre-release."),
    message("%(version)s is affected by %(cve)s."),
    message("The KEV status of %(cve)s is not stated: it is in KEV."),
    message("The KEV status of %(cve)s is not stated: it is not in KEV."),
    message("The KEV status of %(cve)s is wrong: it is in KEV."),
    message("The KEV status of %(cve)s is wrong: it is not in KEV."),
    message("It says that %(cve)s does not exist."),
    message("The summary says nothing about %(cve)s."),
    message("The sources give no fixed version."),
    message("The sources give %(versions)s."),
    message("Wrong fix version: %(versions)s."),
    message("It says that there is no fix."),
    message("The fix version is not stated."),
    message("CVSS %(given)s is not in NVD's record, which has none."),
    message("CVSS %(given)s is not in NVD's record, which has %(expected)s."),
    message("The summary does not say what was added to KEV."),
    message("Left out, though added to KEV from %(since)s to %(until)s: %(cves)s."),
    message("Not added to KEV from %(since)s to %(until)s: %(cves)s."),
    message("%(first)s is not ranked against %(second)s."),
    message("%(first)s is in KEV, so it goes before %(second)s."),
    message("%(first)s has a far higher EPSS score, so it goes before %(second)s."),
    message("It does not say that %(cve)s does not exist."),
    message("It gives a score or a fix for %(cve)s, which has neither."),
]


@cache
def _forms() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(re.sub(r"%\\\((\w+)\\\)s", r"(?P<\1>.+?)", re.escape(sentence))), sentence)
        for sentence in _SENTENCES
    ]


def translated(deduction: str, language: Language) -> str:
    if language.code == "en" or len(deduction) > MAX_CHARACTERS:
        return deduction
    sentences = re.split(r"(?<=\.) (?=The |No )", deduction)
    return " ".join(_sentence(sentence, language) for sentence in sentences)


def _sentence(text: str, language: Language) -> str:
    for form, sentence in _forms():
        if found := form.fullmatch(text):
            either = '" ' + language.say("or") + ' "'
            values = {
                name: part.replace('" or "', either) for name, part in found.groupdict().items()
            }
            return language.say(sentence, **values)
    return text
