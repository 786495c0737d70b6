"""What the built-in metrics and suites mean, in a few sentences for readers."""

from bench.records import Text

DECODE = Text(
    en="How fast the answer is written: the tokens after the first, divided by the time that the "
    "engine says they took.",
    tr="Yanıtın ne hızla yazıldığı (decode): ilkinden sonraki tokenların sayısı, motorun bunlar "
    "için bildirdiği süreye bölünür.",
)
PREFILL = Text(
    en="How fast the prompt is read: the prompt tokens that were not in the cache, divided by the "
    "time that the engine says they took.",
    tr="İstemin ne hızla okunduğu (prefill): önbellekte olmayan istem tokenlarının sayısı, motorun "
    "bunlar için bildirdiği süreye bölünür.",
)
WAITING_TIME = Text(
    en="What a user waits, by the client's clock. It includes queueing and the network.",
    tr="Kullanıcının beklediği süre, istemcinin saatiyle. Kuyrukta ve ağda geçen süre buna "
    "dahildir.",
)
LOAD_TIME = Text(
    en="How long the engine took to load the model. It is measured apart, and is in no other "
    "figure.",
    tr="Motorun modeli yüklemesinin ne kadar sürdüğü. Ayrı ölçülür ve başka hiçbir değere "
    "katılmaz.",
)
DRAFT_ACCEPTANCE = Text(
    en="Where the engine decodes speculatively, the share of drafted tokens that it kept.",
    tr="Motor spekülatif üretim yapıyorsa, taslak tokenlardan kabul ettiklerinin payı.",
)
WALL_WATTS = Text(
    en="What the whole machine draws during a sustained stretch of decoding. The ramp at the start "
    "is dropped, and so are the highest and lowest 5% of readings. The result is a range, and the "
    "figure is its middle.",
    tr="Kesintisiz üretim sırasında makinenin tamamının çektiği güç. Baştaki yükseliş ile "
    "okumaların en yüksek ve en düşük %5'i atılır. Sonuç bir aralıktır; verilen değer bu aralığın "
    "ortasıdır.",
)
JOULES_PER_TOKEN = Text(
    en="Wall power divided by the decode speed of the same stretch. It includes the idle draw and "
    "leaves out prefill.",
    tr="Prizden çekilen gücün aynı süredeki üretim hızına bölümü. Boştaki tüketim buna dahildir, "
    "istem işleme dahil değildir.",
)
GPU_ONLY = Text(
    en="From the card's own sensor, so it leaves out the rest of the machine. It is never ranked "
    "against figures from the wall.",
    tr="Kartın kendi sensöründen gelir; makinenin geri kalanını kapsamaz ve priz ölçümleriyle aynı "
    "sıralamaya sokulmaz.",
)
HIT_AT_K = Text(
    en="The share of questions whose source is among the first k that were retrieved.",
    tr="Kaynağı, getirilen ilk k belge arasında olan soruların payı.",
)
MRR = Text(
    en="The mean of one over the rank at which the right source was retrieved.",
    tr="Doğru kaynağın getirildiği sıranın tersinin ortalaması.",
)
JUDGE_SCORE = Text(
    en="A second model's marks against each question's rubric. It stands apart from the score.",
    tr="İkinci bir modelin, her sorunun ölçütüne göre verdiği puan. Diğer puandan ayrı tutulur.",
)
THINKING_TOKENS = Text(
    en="Tokens that the model spent thinking before it answered. Where the engine does not count "
    "them, they are worked out from the length of the text and marked “estimated”.",
    tr="Modelin yanıt vermeden önce düşünmeye harcadığı tokenlar. Motor bunları saymıyorsa metnin "
    "uzunluğundan hesaplanır ve “tahmini” diye işaretlenir.",
)
HIT_LIMIT = Text(
    en="Answers that were cut off at the token limit. Where answers are scored, these get nothing.",
    tr="Token sınırında kesilen yanıtlar. Puanlanan testlerde bunlar puan almaz.",
)
FABRICATED_IDS = Text(
    en="CVE ids in the answers that do not exist.",
    tr="Yanıtlarda geçen, ama gerçekte var olmayan CVE numaraları.",
)
IDS_FROM_MEMORY = Text(
    en="Real CVE ids that neither the question nor a tool had given to the model.",
    tr="Ne soruda ne de bir aracın yanıtında geçen, gerçek CVE numaraları.",
)
UNCHECKED_IDS = Text(
    en="CVE ids that could not be looked up, so they may be real or fabricated.",
    tr="Sorgulanamayan CVE numaraları. Gerçek de olabilirler, uydurma da.",
)
WRONG_LANGUAGE = Text(
    en="Answers that were not written in the language of the question.",
    tr="Sorunun dilinde yazılmamış yanıtlar.",
)

_SUITES = {
    "thinkbench": Text(
        en="Everyday prompts, which show how much a model talks and thinks. There is no score.",
        tr="Modelin ne kadar konuştuğunu ve düşündüğünü gösteren gündelik istemler. Puanı yoktur.",
    ),
    "hardbench": Text(
        en="Contest-style problems with an integer answer. Only the final answer is scored, never "
        "the thinking.",
        tr="Yanıtı tam sayı olan, yarışma tarzında problemler. Yalnızca son yanıt puanlanır, "
        "düşünme kısmı puanlanmaz.",
    ),
    "cve": Text(
        en="Security questions, answered with look-up tools. The expected answers are frozen from "
        "the sources beforehand. For an upgrade, the newest stable release with no known advisory "
        "earns full marks, and an older clean one earns half. Fabricated ids and ids from memory "
        "are counted beside the score, not in it.",
        tr="Sorgulama araçlarıyla yanıtlanan güvenlik soruları. Beklenen yanıtlar önceden "
        "kaynaklardan alınıp dondurulur. Yükseltme sorularında, bilinen açığı olmayan en yeni "
        "kararlı sürüm tam puan, daha eski bir temiz sürüm yarım puan alır. Uydurulan ve ezberden "
        "yazılan CVE numaraları puana katılmaz, yanında ayrıca sayılır.",
    ),
    "testset": Text(
        en="The owner's own questions, which are shown by number.",
        tr="Site sahibinin kendi soruları; numaralarıyla gösterilir.",
    ),
}
_PROGRAMS = {
    "llama-bench": Text(
        en="In llama-bench's names, pp512 reads a prompt of 512 tokens, tg256 writes 256 tokens, "
        "and d1024 does so after 1,024 tokens of context.",
        tr="llama-bench adlarında pp512, 512 tokenlık bir istemin okunması; tg256, 256 token "
        "üretilmesi; d1024 ise bunun 1.024 tokenlık bağlamın ardından yapılması demektir.",
    ),
}


def of_suite(scorer: str, imported_from: str | None) -> Text | None:
    """For a run whose recipe has no `about` of its own."""
    if imported_from:
        return _PROGRAMS.get(imported_from)
    return _SUITES.get(scorer)
