"""The concurrency suite's metrics and axis, as pages show them."""

from bench.records import Axis, Metric, Text
from bench.suites.speed import DRIFT

READABLE_TOKENS_PER_S = 10
READABLE_FIRST_TOKEN_S = 5

TITLE = Text(en="Many users", tr="Çok kullanıcı")
ABOUT = Text(
    en="Each user sends a short prompt, and another as soon as its answer ends.",
    tr="Her kullanıcı kısa bir istem gönderir ve yanıtı biter bitmez yenisini yollar.",
)
USERS = Axis(
    name="users",
    label=Text(en="Users at once", tr="Eşzamanlı kullanıcı"),
    place_label=Text(en="%(place)s at once", tr="Aynı anda %(place)s kullanıcı"),
    scale="log",
)

USER_SPEED = Metric(
    name="user_tokens_per_s",
    label=Text(en="Each user's speed", tr="Kullanıcı başına hız"),
    about=Text(
        en="How fast one answer is written once it has begun, while the other users are served.",
        tr="Diğer kullanıcılara da hizmet verilirken, başlamış bir yanıtın yazılma hızı.",
    ),
    unit="tok/s",
    better="higher",
    drift=DRIFT,
    chart="line",
    topic="speed",
)
THROUGHPUT = Metric(
    name="throughput_tokens_per_s",
    label=Text(en="Total throughput", tr="Toplam üretim hızı"),
    about=Text(
        en="Tokens written each second for all users together, the reading of prompts included.",
        tr="İstemlerin okunması dahil, tüm kullanıcılar için bir saniyede yazılan token sayısı.",
    ),
    unit="tok/s",
    better="higher",
    drift=DRIFT,
    chart="line",
    against=[USER_SPEED.name],
    headline=1,
    headline_from=10_000,  # Beyond any level, so the finding is about the most users tried.
    topic="speed",
)
MEDIAN_FIRST_TOKEN = Metric(
    name="median_first_token_s",
    label=Text(en="Time to first token, median", tr="İlk token süresi, ortanca"),
    unit="s",
    better="lower",
    interval="none",
    topic="speed",
)
P95_FIRST_TOKEN = Metric(
    name="p95_first_token_s",
    label=Text(en="Time to first token, 95th percentile", tr="İlk token süresi, 95. yüzdelik"),
    unit="s",
    better="lower",
    interval="none",
    chart="line",
    topic="speed",
)
FAILED_REQUESTS = Metric(
    name="failed_requests",
    label=Text(en="Failed requests", tr="Başarısız istek"),
    unit="",
    better="lower",
    interval="none",
)
WALL_ENERGY = Metric(
    name="wall_joules_per_token",
    label=Text(en="Energy per token, under load", tr="Yük altında token başına enerji"),
    unit="J",
    better="lower",
    interval="none",
    chart="line",
    topic="energy",
)
CARD_ENERGY = Metric(
    name="card_joules_per_token",
    label=Text(
        en="GPU-only energy per token, under load",
        tr="Yük altında token başına yalnızca GPU enerjisi",
    ),
    unit="J",
    better="lower",
    interval="none",
    topic="energy",
)
READABLE_USERS = Metric(
    name="readable_users",
    label=Text(en="Users served at a readable pace", tr="Okunabilir hızda hizmet alan kullanıcı"),
    about=Text(
        en=f"The most users tried who each got {READABLE_TOKENS_PER_S} tokens a second or more, "
        f"with 95% of answers begun within {READABLE_FIRST_TOKEN_S} seconds and none failed.",
        tr=f"Her biri saniyede en az {READABLE_TOKENS_PER_S} token alan, yanıtlarının %95'i "
        f"{READABLE_FIRST_TOKEN_S} saniye içinde başlayan ve hiçbir isteği başarısız olmayan, "
        "denenmiş en yüksek kullanıcı sayısı.",
    ),
    unit="",
    better="higher",
    interval="none",
    per_case=False,
    overall=True,
    headline=2,
    topic="speed",
)
QUEUES_BEYOND = Metric(
    name="queues_beyond",
    label=Text(
        en="The server queues users, and answers only this many at once",
        tr="Sunucu kullanıcıları sıraya alıyor; aynı anda yanıtladığı kullanıcı sayısı",
    ),
    about=Text(
        en="The server writes only this many answers at once. Other users wait their turn.",
        tr="Sunucu aynı anda yalnızca bu kadar yanıt yazar. Diğer kullanıcılar sıra bekler.",
    ),
    unit="",
    interval="none",
    per_case=False,
    overall=True,
    warning="page",
)

METRICS = [
    THROUGHPUT,
    USER_SPEED,
    MEDIAN_FIRST_TOKEN,
    P95_FIRST_TOKEN,
    FAILED_REQUESTS,
    WALL_ENERGY,
    CARD_ENERGY,
    READABLE_USERS,
    QUEUES_BEYOND,
]
