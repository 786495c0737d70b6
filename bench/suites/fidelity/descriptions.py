"""What the fidelity suite measures, in words for readers."""

from bench.records import Case, Metric, Text
from bench.suites.speed import DRIFT

TITLE = Text(en="Fidelity", tr="Aslına uygunluk")
ABOUT = Text(
    en="Each file reads the same text as a reference file of the same model, and their predictions "
    "of every next token are compared by llama.cpp's llama-perplexity. This shows what a "
    "quantisation loses, even where a test's score cannot.",
    tr="Her dosya, aynı modelin bir referans dosyasıyla aynı metni okur ve sıradaki her token için "
    "tahminleri llama.cpp'nin llama-perplexity aracıyla karşılaştırılır. Bu, bir testin puanı "
    "gösteremese bile nicemlemenin ne kaybettirdiğini gösterir.",
)

TEXT = Case(id="text", label=Text(en="The text", tr="Metin"))
SHORT_PROMPT = Case(id="short-prompt", label=Text(en="A short prompt", tr="Kısa bir istem"))

FILE_SIZE = Metric(
    name="file_gib",
    label=Text(en="File size", tr="Dosya boyutu"),
    unit="GiB",
    interval="none",
    per_case=False,
    overall=True,
)
SPEED = Metric(
    name="short_decode_tokens_per_s",
    label=Text(en="Decode speed, short prompt", tr="Üretim hızı, kısa istem"),
    about=Text(
        en="How fast the file writes after a prompt of a few words. Longer prompts are slower.",
        tr="Dosyanın birkaç sözcüklük bir istemden sonra yazma hızı. Uzun istemler daha yavaştır.",
    ),
    unit="tok/s",
    better="higher",
    per_case=False,
    overall=True,
    drift=DRIFT,
    against=[FILE_SIZE.name],
)
KL_DIVERGENCE = Metric(
    name="kl_divergence",
    label=Text(en="KL divergence", tr="KL ıraksaması"),
    about=Text(
        en="How far its predictions are from the reference's, on average. 0 means the same.",
        tr="Ortalama bir token için tahminlerinin referansınkilerden uzaklığı. 0, aynı demektir.",
    ),
    unit="",
    better="lower",
    per_case=False,
    overall=True,
    chart="bars",
    against=[FILE_SIZE.name, SPEED.name],
    headline=2,
    topic="quality",
)
TOP_TOKEN = Metric(
    name="top_token_agreement",
    label=Text(en="Same top token", tr="Aynı en olası token"),
    about=Text(
        en="How often its likeliest next token is also the reference's.",
        tr="En olası gördüğü sıradaki tokenin ne sıklıkla referansınkiyle aynı olduğu.",
    ),
    unit="share",
    format="percent",
    better="higher",
    per_case=False,
    overall=True,
    chart="bars",
    headline=1,
    topic="quality",
)
PERPLEXITY_RATIO = Metric(
    name="perplexity_ratio",
    label=Text(en="Perplexity ratio", tr="Şaşkınlık oranı"),
    about=Text(
        en="Its perplexity on the text over the reference's. Above 1, it predicts the text worse.",
        tr="Metindeki şaşkınlığının referansınkine oranı. 1'in üstü daha kötü demektir.",
    ),
    unit="",
    format="ratio",
    better="lower",
    per_case=False,
    overall=True,
    topic="quality",
)
METRICS = [TOP_TOKEN, KL_DIVERGENCE, PERPLEXITY_RATIO, FILE_SIZE, SPEED]
