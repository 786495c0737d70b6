"""An edition's findings as sentences."""

from collections import Counter

from bench.edition import Finding, Series
from bench.site.results.result_set import Measure, ResultSet, RowFigure, is_rate
from bench.site.results.rows import full_label
from bench.site.text.wording import Wording, within_a_sentence


class FindingWriter:
    def __init__(self, wording: Wording, results: ResultSet) -> None:
        self.wording = wording
        self.language = wording.language
        self.say = wording.say
        self.results = results

    def headline(self) -> str:
        """The sentence that opens the results, and stands for them on other pages."""
        edition = self.results.edition
        if self.results.findings_by_model:
            return self._across_models(self.results.findings_by_model)
        if edition.findings:
            return self.sentence(edition.findings[0])
        if edition.figures:
            return self.say("Figures are below, with no ranking.")
        return self.say("This page has no figures at present.")

    def second_headline(self) -> str:
        """The same for the next key figure of a comparison, where the other side may lead."""
        if not self.results.findings_by_model:
            return ""
        for metric, _ in self.results.key_measures[1:2]:
            findings = self.results.findings_by_model_on(metric.name)
            if findings and metric.headline:
                # The page's ratios follow the first headline, so these could be upside down.
                return self._across_models(findings, with_ratios=False)
        return ""

    def further(self) -> list[str]:
        """A sentence for each metric and group of rows, except the one that is the headline."""
        first: dict[tuple[str, str | None, str], Finding] = {}
        for finding in self.results.edition.findings:
            series = self.results.series[finding.series]
            alike = str(series.differs) if finding.among_alike else ""
            first.setdefault((finding.metric, series.group, alike), finding)
        findings = list(first.values())
        if not self.results.findings_by_model:
            findings = findings[1:]
        return [self.sentence(finding) for finding in findings]

    def sentence(self, finding: Finding) -> str:
        results = self.results
        best = results.subject_of(finding)
        others = [results.series[key] for key in finding.others]
        if self._is_dead_heat(finding):
            sentence, names_metric = self._level(best), True
        else:
            sentence = self._claim(finding, best, others)
            names_metric = finding.key in ("spread", "unlike", "busy") and bool(others)

        scope = [best.series.group] if best.series.group else []
        if not names_metric and not self._is_only_score(best):
            scope.append(within_a_sentence(self.wording.metric(best.metric)))
        if finding.case:
            scope.append(within_a_sentence(self.wording.case(results, finding.case)))
        if scope:
            sentence = f"{sentence.removesuffix('.')} ({', '.join(scope)})."

        if finding.among_alike:
            sentence = f"{self._among(best.series)} {sentence}"
        if finding.key == "not_separated" and results.has_too_few_samples(finding):
            sentence += " " + self.say("There are too few samples to tell.")
        if best.metric.topic == "quality":
            named = others if finding.key == "not_separated" else others[:1]
            sentence += self._warnings([best.series, *named])
        return sentence

    def _is_dead_heat(self, finding: Finding) -> bool:
        """Whether every row shows the same figure, so that naming one would mislead."""
        if finding.key not in ("spread", "not_separated") or not finding.others:
            return False
        results, amounts = self.results, set()
        for series in results.groups[results.series[finding.series].group]:
            found = results.find(series, results.metrics[finding.metric], finding.case)
            if found:
                amounts.add(self.wording.amount(found))
        return len(amounts) == 1

    def _level(self, found: RowFigure) -> str:
        what, amount = self.wording.metric(found.metric), self.wording.amount(found)
        return self.say("%(what)s was the same for all: %(amount)s.", what=what, amount=amount)

    def _claim(self, finding: Finding, best: RowFigure, others: list[Series]) -> str:
        say = self.say
        words = {"name": best.series.label, "amount": self.wording.amount(best)}
        if not others and self._is_only_score(best):
            return say("%(name)s scored %(amount)s.", **words)
        if not others:
            return say("%(name)s measured %(amount)s.", **words)
        if finding.key == "spread":
            return self._range(finding, [best.series, *others])
        if finding.key in ("unlike", "busy"):
            rows = [best.series, *others]
            return f"{self._why_no_winner(finding.key, rows)} {self._range(finding, rows)}"

        words["others"] = self.language.listing([series.label for series in others])
        if finding.key == "not_separated" and best.metric.better == "lower":
            return say(
                "Lowest observed: %(name)s, %(amount)s; not separated from %(others)s.", **words
            )
        if finding.key == "not_separated":
            return say(
                "Highest observed: %(name)s, %(amount)s; not separated from %(others)s.", **words
            )

        words["next"] = others[0].label
        words["next_amount"] = self.wording.amount(self._figure(others[0], finding))
        if is_rate(best.metric) and len(others) == 1:
            return say(
                "%(name)s is faster than %(next)s: %(amount)s against %(next_amount)s.", **words
            )
        if is_rate(best.metric):
            return say(
                "%(name)s is the fastest, at %(amount)s; next is %(next)s, at %(next_amount)s.",
                **words,
            )
        if len(others) == 1:
            return say(
                "%(name)s is ahead of %(next)s: %(amount)s against %(next_amount)s.", **words
            )
        return say(
            "%(name)s is ahead of all, at %(amount)s; next is %(next)s, at %(next_amount)s.",
            **words,
        )

    def _figure(self, series: Series, finding: Finding) -> RowFigure:
        figure = self.results.figures[series.key, finding.metric, finding.case]
        return RowFigure(self.results, series, figure)

    def _is_only_score(self, found: RowFigure) -> bool:
        """Whether "scored 95%" cannot be taken for any other figure of the page."""
        scores = [metric for metric in self.results.edition.metrics if metric.interval == "wilson"]
        return scores == [found.metric] and found.metric.headline == 1

    def _range(self, finding: Finding, rows: list[Series]) -> str:
        figures = [self._figure(series, finding) for series in rows]
        figures.sort(key=lambda found: found.figure.value)
        lowest, highest = figures[0], figures[-1]
        return self.say(
            "%(what)s ranged from %(next_amount)s for %(next)s to %(amount)s for %(name)s.",
            what=self.wording.metric(highest.metric),
            next=lowest.series.label,
            next_amount=self.wording.amount(lowest),
            name=highest.series.label,
            amount=self.wording.amount(highest),
        )

    def _why_no_winner(self, key: str, rows: list[Series]) -> str:
        if key == "busy":
            return self.say("No winner is named, because the rig was busy.")
        differing = []
        for name in dict.fromkeys(name for series in rows for name in series.differs):
            if len({series.differs.get(name) for series in rows}) > 1:
                differing.append(within_a_sentence(self.wording.setup_part(name)))
        if not differing:
            return self.say("No winner is named, because the setups differ.")
        return self.say(
            "No winner is named, because the rows differ in %(parts)s.",
            parts=self.language.listing(differing),
        )

    def _among(self, series: Series) -> str:
        """Say which rows a finding ranks: those that are set up as this one is."""
        parts = []
        for name, value in series.differs.items():
            if value != "unknown":
                part = within_a_sentence(self.wording.setup_part(name))
                parts.append(f"{part} {self.wording.setup_value(value)}")
        if not parts:
            return self.say("Among the rows whose setups match:")
        return self.say("Among the rows with %(values)s:", values=self.language.listing(parts))

    def _warnings(self, named: list[Series]) -> str:
        """The counts that must stand beside a row wherever it is praised."""
        sentences = ""
        for metric in self.results.overall:
            if metric.warning != "headline":
                continue
            counts = []
            for series in named:
                found = self.results.find(series, metric)
                if found and found.figure.value:
                    counts.append(f"{full_label(series)} ({self.wording.amount(found)})")
            if counts:
                sentences += f" {self.wording.metric(metric)}: {', '.join(counts)}."
        return sentences

    def _across_models(self, findings: list[Finding], *, with_ratios: bool = True) -> str:
        """What holds for a comparison of several models, for which no one finding can stand."""
        say, results = self.say, self.results
        metric = results.metrics[findings[0].metric]
        leads = [finding for finding in findings if finding.key == "ahead"]
        wins = Counter(results.series[finding.series].label for finding in leads)
        if not leads:
            sentence = say("No clear leader with any of %(number)s models", number=len(findings))
        elif len(wins) == 1 and leads == findings and is_rate(metric):
            sentence = self._always_faster(leads, with_ratios)
        else:
            parts = []
            for name, number in wins.most_common():
                parts.append(say("%(name)s is ahead with %(number)s", name=name, number=number))
            if len(leads) < len(findings):
                undecided = len(findings) - len(leads)
                parts.append(say("no clear leader with %(number)s", number=undecided))
            sentence = say(
                "Of %(number)s models, %(parts)s", number=len(findings), parts="; ".join(parts)
            )
        cases = {finding.case for finding in findings}
        case = cases.pop() if len(cases) == 1 else None
        measure = self.wording.measure(results, Measure(metric, case))
        sentence = f"{sentence} ({within_a_sentence(measure)})."
        if not leads and all(map(results.has_too_few_samples, findings)):
            sentence += " " + say("There are too few samples to tell.")
        if metric.topic == "quality":
            sentence += self._warnings(results.edition.series)
        return sentence

    def _always_faster(self, leads: list[Finding], with_ratios: bool) -> str:
        results = self.results
        slower, ratios = [], []
        for lead in leads:
            slower += [results.series[key].label for key in lead.others]
            runner_up = results.figures[lead.others[0], lead.metric, lead.case].value
            if runner_up:
                ratios.append(results.subject_of(lead).figure.value / runner_up)
        slower = list(dict.fromkeys(slower))
        words = {
            "name": results.series[leads[0].series].label,
            "others": self.language.listing(slower),
        }
        has_every_model = len(leads) == len(results.groups)
        # With three sides or more, the page's ratios are to its baseline, so these would differ.
        if len(slower) > 1 or not ratios or not with_ratios:
            if has_every_model:
                return self.say("%(name)s is faster than %(others)s with every model", **words)
            return self.say(
                "%(name)s is faster than %(others)s with every model that could be compared",
                **words,
            )
        ends = dict.fromkeys(map(self.language.times, (min(ratios), max(ratios))))
        if not has_every_model:
            return self.say(
                "%(name)s is faster than %(others)s with every model that both ran, by %(times)s",
                times="–".join(ends),
                **words,
            )
        return self.say(
            "%(name)s is faster than %(others)s with every model, by %(times)s",
            times="–".join(ends),
            **words,
        )
