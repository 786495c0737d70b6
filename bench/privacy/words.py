"""Words that are everybody's. Every function takes folded text.

The long lists are in `word_lists/`. Add a word to the last one that will do, as it costs least:

| List | Holds | Effect |
|---|---|---|
| common | Words that a page may well hold | A host of that name is hidden only where it is one |
| terms | Standards, and things that are counted | With a number (`ddr5`), it is no machine |
| trade | Tools, and the words of computing | The owner is not asked whether it is a name |

`sites` holds the domains that anyone may link to.
"""

import re
from functools import cache
from pathlib import Path


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What documentation writes in place of a real host or user.
STAND_INS = words(
    "localhost ip6-localhost host hostname server servername remote remotehost remote-host domain "
    "example address ip url www target attacker victim evil myserver myhost computer wsl "
    "wsl.localhost user username user_name name you someone somebody foo bar test john jane "
    "john.doe jane.doe alice bob email info public shared default linuxbrew runner none null "
    "kullanici jovyan password"
)

_ENGLISH_ENDING = r"(?:e?s|ies|ed|ied|ing|ly|ily|e?r|est)$"

# Patterns for what people call a machine, in English and in Turkish.
MACHINE = r"(?:host|machine|server|box|node|rig|nas|pc|vm|computer|laptop|workstation|desktop)"
MAKINE = r"(?:sunucu|makine|bilgisayar|cihaz)"

# Folded: plural, possessive, case, -ki and copula, in that order.
TURKISH_SUFFIXES = (
    r"(?:l[ae]r)?(?:[iu]?m(?:[iu]z)?|[iu]?n(?:[iu]z)?|s?[iu])?"
    r"(?:n?[dt][ae]n?|[yn]?[aeiu]|n?[iu]n|y?l[ae]|l[iu]k?|s[iu]z|c[ae])?"
    r"(?:ki(?:l[ae]r)?(?:n?[dt][ae]n?|[yn]?[aei]|n?in|y?le)?)?"
    r"(?:[dt][iu]r|y?[dt][iu]|y?m[iu]s|y?s[ae]|y?ken)?"
)

_PRODUCTS = words(
    # Engines and tools
    "ollama llama llamacpp cpp vllm sglang lm lmstudio studio tabby tabbyapi exllama kobold "
    "koboldcpp openai localai mlx swap bench gguf ggml cuda rocm vulkan metal hip sycl tensorrt "
    "python docker linux ubuntu debian fedora arch nixos proxmox unraid truenas windows macos "
    "darwin pve esxi synology qnap raspberry kali centos rocky alpine mint manjaro "
    # Models
    "qwen qwq gemma gemini mistral mixtral ministral devstral codestral magistral phi deepseek "
    "granite falcon smollm olmo glm kimi gpt oss claude hermes dolphin zephyr vicuna orca solar yi "
    "command aya nemotron nemo llava tinyllama codellama starcoder coder instruct nomic whisper "
    "minimax exaone cogito unsloth bartowski "
    # Hardware
    "nvidia geforce rtx gtx ti super titan tesla quadro ada ampere hopper blackwell dgx spark gb "
    "jetson orin amd radeon rx xt xtx mi instinct ryzen epyc threadripper strix halo phoenix vega "
    "navi intel arc xeon core apple mac macbook mini air pro max ultra"
)

# Words that people and machines are often called. They are hidden where they are used as names.
_NAMELIKE = words(
    "amber art bill carol chase chip dawn dean don drew earl faith frank gene grace "
    "grant guy hope hunter iris jack jade jay joy lily mark mason matt miles nick pat "
    "penny ray rich rob robin rose ruby sandy sky sue summer victor wade will "
    "ates baris bulut can cinar demir deniz derya doga ege emel erdem evren gul gunes ipek isik "
    "kaya nur onur ozgur savas sevgi umut yagmur zafer "
    "attic basement beast cellar forge garage tank tower"
)


def is_namelike(name: str) -> bool:
    """`grace` or `tower`, and `gpu1`, which is also the second card."""
    return name in _NAMELIKE or bool(re.fullmatch(r"gpu\d", name))


def is_product(name: str) -> bool:
    """`ollama`, `qwen3`, `rtx-3090` or `a100`, folded."""
    return all(part in _PRODUCTS or len(part) == 1 for part in re.findall(r"[^\W\d_]+", name))


@cache
def word_list(name: str) -> frozenset[str]:
    path = Path(__file__).with_name("word_lists") / f"{name}.txt"
    return words(path.read_text(encoding="utf-8"))


def is_public_site(host: str) -> bool:
    """Whether a folded host name belongs to a service that anyone can use."""
    if re.search(r"\.(?:gov|edu|ac)(?:\.[a-z]{2})?$", host):
        return True
    return ".".join(host.split(".")[-2:]) in word_list("sites")


def is_common(name: str) -> bool:
    """Whether a folded name is also a word that a page may well hold."""
    ordinary = word_list("common")
    is_word = name in STAND_INS or name in ordinary or name.removesuffix("s") in ordinary
    return len(name) < 3 or is_word or is_product(name)


def is_term(word: str) -> bool:
    """A product, a standard, or a thing that people count, such as a step or a run."""
    return is_product(word) or word in STAND_INS or word in word_list("terms")


def is_trade_word(word: str) -> bool:
    """A word of any of the lists, or a form of one from the trade: `risers`, `onbellekte`."""
    if is_namelike(word):
        return False
    stems = {word, *english_stems(word), *turkish_stems(word)}
    return is_common(word) or is_term(word) or not stems.isdisjoint(word_list("trade"))


def english_stems(word: str) -> list[str]:
    """What the word may be a form of: `stopp`, `stoppe` or `stop` for `stopped`."""
    stem = re.sub(_ENGLISH_ENDING, "", word)
    if stem == word or len(stem) < 3:
        return []
    stems = [stem, f"{stem}e"]
    if word.startswith("i", len(stem)):
        stems.append(f"{stem}y")
    if stem[-1] == stem[-2]:
        stems.append(stem[:-1])
    return stems


def turkish_stems(word: str) -> list[str]:
    """What is left of the word without each run of suffixes that it may have."""
    stems = []
    for length in range(3, len(word)):
        if re.fullmatch(TURKISH_SUFFIXES, word[length:]):
            stem = word[:length]
            stems += [stem, re.sub("g$", "k", re.sub("b$", "p", stem))]  # bellegi, from bellek
    return stems
