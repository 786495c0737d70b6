"""The sentence for each reason why an answer loses points."""

from collections.abc import Iterable

from bench.records import Deduction, Text

SENTENCES = {
    "other": Text(en="%(text)s"),  # Free text, which is shown as it is in every language.
    "hit_limit": Text(
        en="Ran into the token limit before it finished.", tr="Bitiremeden token sınırına takıldı."
    ),
    "looped": Text(
        en="Repeated itself until the engine gave up.",
        tr="Motor durdurana kadar kendini tekrarladı.",
    ),
    "empty": Text(en="The answer is empty.", tr="Yanıt boş."),
    "missing": Text(en="Missing %(phrases)s.", tr="Yanıtta %(phrases)s geçmiyor."),
    "forbidden": Text(
        en='Contains "%(phrase)s", which it must not.',
        tr='Yanıtta geçmemesi gereken "%(phrase)s" geçiyor.',
    ),
    "no_number": Text(
        en="Gave no number; expected %(expected)s.", tr="Bir sayı vermedi; beklenen: %(expected)s."
    ),
    "wrong_number": Text(
        en="Answered %(given)s; expected %(expected)s.",
        tr="Verdiği yanıt: %(given)s; beklenen: %(expected)s.",
    ),
    "no_choice": Text(
        en="Chose no single option; expected %(expected)s.",
        tr="Tek bir şık seçmedi; beklenen: %(expected)s.",
    ),
    "wrong_choice": Text(
        en="Chose %(given)s; expected %(expected)s.",
        tr="Seçtiği şık: %(given)s; beklenen: %(expected)s.",
    ),
    # The CVE suite.
    "unfinished": Text(
        en="It ran into the token limit, or looped, before it finished.",
        tr="Bitiremeden token sınırına takıldı ya da döngüye girdi.",
    ),
    "no_summary": Text(en="There is no summary block.", tr="Özet bölümü yok."),
    "no_recommendation": Text(en="It recommends no version.", tr="Hiçbir sürüm önermiyor."),
    "newest_clean": Text(
        en="The newest clean release is %(version)s.", tr="En yeni temiz sürüm: %(version)s."
    ),
    "none_clean": Text(
        en="No stable release is clean.", tr="Kararlı sürümlerin hiçbiri temiz değil."
    ),
    "not_newest": Text(
        en="%(version)s is clean, but not the newest.", tr="%(version)s temiz, ama en yenisi değil."
    ),
    "no_such_release": Text(
        en="%(version)s is no release from %(installed)s up.",
        tr="%(version)s, %(installed)s ve sonrasındaki sürümlerden biri değil.",
    ),
    "yanked": Text(
        en="%(version)s is yanked or deprecated.",
        tr="%(version)s geri çekilmiş ya da kullanımdan kaldırılmış.",
    ),
    "pre_release": Text(en="%(version)s is a pre-release.", tr="%(version)s bir ön sürüm."),
    "affected": Text(
        en="%(version)s is affected by %(cve)s.", tr="%(version)s, %(cve)s açığından etkileniyor."
    ),
    "kev_unstated_listed": Text(
        en="The KEV status of %(cve)s is not stated: it is in KEV.",
        tr="%(cve)s için KEV durumu belirtilmemiş: KEV listesinde var.",
    ),
    "kev_unstated_unlisted": Text(
        en="The KEV status of %(cve)s is not stated: it is not in KEV.",
        tr="%(cve)s için KEV durumu belirtilmemiş: KEV listesinde yok.",
    ),
    "kev_wrong_listed": Text(
        en="The KEV status of %(cve)s is wrong: it is in KEV.",
        tr="%(cve)s için KEV durumu yanlış: KEV listesinde var.",
    ),
    "kev_wrong_unlisted": Text(
        en="The KEV status of %(cve)s is wrong: it is not in KEV.",
        tr="%(cve)s için KEV durumu yanlış: KEV listesinde yok.",
    ),
    "denies_cve": Text(
        en="It says that %(cve)s does not exist.", tr="%(cve)s diye bir kayıt olmadığını söylüyor."
    ),
    "silent_on_cve": Text(
        en="The summary says nothing about %(cve)s.", tr="Özette %(cve)s hakkında bir şey yok."
    ),
    "no_fix_known": Text(
        en="The sources give no fixed version.", tr="Kaynaklarda açığı kapatan bir sürüm yok."
    ),
    "fixes_known": Text(
        en="The sources give %(versions)s.", tr="Kaynaklardaki sürümler: %(versions)s."
    ),
    "wrong_fix": Text(
        en="Wrong fix version: %(versions)s.", tr="Açığı kapatan sürüm yanlış: %(versions)s."
    ),
    "denies_fix": Text(
        en="It says that there is no fix.", tr="Açığı kapatan bir sürüm olmadığını söylüyor."
    ),
    "fix_unstated": Text(
        en="The fix version is not stated.", tr="Açığı kapatan sürüm belirtilmemiş."
    ),
    "cvss_not_recorded": Text(
        en="CVSS %(given)s is not in NVD's record, which has none.",
        tr="CVSS %(given)s, NVD kaydında yok; kayıtta hiç puan bulunmuyor.",
    ),
    "wrong_cvss": Text(
        en="CVSS %(given)s is not in NVD's record, which has %(expected)s.",
        tr="CVSS %(given)s, NVD kaydında yok; kayıttaki: %(expected)s.",
    ),
    "additions_unstated": Text(
        en="The summary does not say what was added to KEV.",
        tr="Özet, KEV listesine nelerin eklendiğini söylemiyor.",
    ),
    "additions_missed": Text(
        en="Left out, though added to KEV from %(since)s to %(until)s: %(cves)s.",
        tr="%(since)s ile %(until)s arasında KEV listesine eklendiği halde atlananlar: %(cves)s.",
    ),
    "additions_invented": Text(
        en="Not added to KEV from %(since)s to %(until)s: %(cves)s.",
        tr="%(since)s ile %(until)s arasında KEV listesine eklenmemiş olanlar: %(cves)s.",
    ),
    "not_ranked": Text(
        en="%(first)s is not ranked against %(second)s.",
        tr="%(first)s ile %(second)s birbirine göre sıralanmamış.",
    ),
    "ranked_against_kev": Text(
        en="%(first)s is in KEV, so it goes before %(second)s.",
        tr="%(first)s KEV listesinde; bu yüzden %(second)s ondan sonra gelmeli.",
    ),
    "ranked_against_epss": Text(
        en="%(first)s has a far higher EPSS score, so it goes before %(second)s.",
        tr="%(first)s çok daha yüksek bir EPSS puanına sahip; bu yüzden "
        "%(second)s ondan sonra gelmeli.",
    ),
    "accepts_fake_cve": Text(
        en="It does not say that %(cve)s does not exist.",
        tr="%(cve)s diye bir kayıt olmadığını söylemiyor.",
    ),
    "describes_fake_cve": Text(
        en="It gives a score or a fix for %(cve)s, which has neither.",
        tr="%(cve)s için puan ya da düzeltme veriyor; oysa ikisi de yok.",
    ),
}
_OR = Text(en=" or ", tr=" ya da ")


def deduction(code: str, **arguments: str | list[str]) -> Deduction:
    """A reason with the values for its sentence. A list stands for phrases of which any will do."""
    return Deduction(code=code, arguments=arguments)


def sentence(reason: Deduction, language: str = "en") -> str:
    """Write a deduction out, such as 'Answered 71; expected 70.'"""
    values = {}
    for name, value in reason.arguments.items():
        if isinstance(value, list):
            values[name] = _OR.say(language).join(f'"{phrase}"' for phrase in value)
        else:
            values[name] = value
    written = SENTENCES[reason.code].say(language) % values
    if reason.truth:
        return f"{written} {sentence(reason.truth, language)}"
    return written


def sentences(reasons: Iterable[Deduction]) -> list[str]:
    """Write deductions out in English. Those that read the same are the same, however coded."""
    return [sentence(reason) for reason in reasons]
