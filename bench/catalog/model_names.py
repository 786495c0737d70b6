"""Which names stand for one model."""

import re

# Such as "-Q4_K_M", ":iq3_xs" or ".BF16" in a model's name.
_QUANTISATION = re.compile(
    r"[-_.: ]+(?:UD-)?(?:I?Q\d[0-9A-Z_]*|B?F(?:P)?(?:8|16|32)|MXFP4|AWQ|GPTQ)(?=$|[-.: ])",
    re.IGNORECASE,
)


def model_family(name: str) -> str:
    """A model's name without its quantisation, which all the files of one model share."""
    return _QUANTISATION.sub("", name.removesuffix(".gguf").removesuffix(":latest"))
