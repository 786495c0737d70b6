"""The demo's model: SmolLM2-135M-Instruct, turned from its publisher's safetensors into GGUF."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from bench.engines.hub import download
from bench.errors import Say
from bench.files import cache_folder, read_text

if TYPE_CHECKING:
    import gguf

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
SOURCE = f"https://huggingface.co/{REPOSITORY}"
QUANTISATIONS = ("Q8_0", "Q4_0")


def demo_models(say: Say) -> list[Path]:
    """One file per quantisation. The same input always gives the same bytes."""
    folder = cache_folder() / "models"
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"SmolLM2-135M-Instruct-{kind}.gguf" for kind in QUANTISATIONS]
    with FileLock(folder / "lock"):
        for path, kind in zip(paths, QUANTISATIONS, strict=True):
            if not path.exists():
                partial = path.with_suffix(".partial")
                _convert(partial, kind, say)
                partial.replace(path)
    return paths


def _published_json(name: str, say: Say) -> Any:
    return json.loads(read_text(download(REPOSITORY, name, say, REVISION)))


def _convert(path: Path, kind: str, say: Say) -> None:
    import gguf
    from gguf.utility import SafetensorsLocal

    shape = _published_json("config.json", say)
    tokenizer = _published_json("tokenizer.json", say)
    chat = _published_json("tokenizer_config.json", say)
    weights = download(REPOSITORY, "model.safetensors", say, REVISION)
    say(f"Making the {kind} quantisation")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("SmolLM2 135M Instruct")
    writer.add_repo_url(SOURCE)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_shape(writer, shape)
    _add_tokenizer(writer, shape, tokenizer)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    heads = {"q_proj": shape["num_attention_heads"], "k_proj": shape["num_key_value_heads"]}
    for original, stored in SafetensorsLocal(weights).tensors.items():
        tensor = gguf.dequantize(stored.mmap_bytes(), gguf.GGMLQuantizationType.BF16)
        tensor = tensor.reshape(stored.shape)
        name = names[original.removesuffix(".weight")] + ".weight"
        head_count = heads.get(original.split(".")[-2])
        if head_count:
            # llama.cpp rotates neighbouring rows together; these weights keep two halves.
            halves = tensor.reshape(head_count, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
            continue
        # The embeddings are also the output layer, which four bits would spoil.
        precision = gguf.GGMLQuantizationType["Q8_0" if name == "token_embd.weight" else kind]
        writer.add_tensor(name, gguf.quantize(tensor, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: "gguf.GGUFWriter", shape: dict[str, Any]) -> None:
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_head_count_kv(shape["num_key_value_heads"])
    writer.add_rope_dimension_count(shape["hidden_size"] // shape["num_attention_heads"])
    writer.add_rope_freq_base(shape["rope_theta"])
    writer.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    writer.add_vocab_size(shape["vocab_size"])


def _add_tokenizer(
    writer: "gguf.GGUFWriter", shape: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    from gguf import TokenType

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [TokenType.CONTROL if t in special else TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(shape["bos_token_id"])
    writer.add_eos_token_id(shape["eos_token_id"])
    writer.add_pad_token_id(shape["pad_token_id"])
    writer.add_add_bos_token(False)
