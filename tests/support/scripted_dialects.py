"""The scripted engine as the servers that we have no captures of. These follow source and docs."""

from tests.support.scripted_http import known, scaled
from tests.support.scripted_wire import LlamaCpp, Ollama, OpenAi


class Vllm(OpenAi):
    """As started with --enable-per-request-metrics, and without reporting cache hits."""

    owner = "vllm"
    reasoning = "reasoning"
    knows_ignore_eos = True

    def about(self, model):
        return {"root": model.path or model.name, "max_model_len": self.context(model)}

    def uses_cache(self, body):
        return "cache_salt" not in body

    def get_metrics(self, body):
        return (
            f'vllm:num_requests_running{{engine="0"}} {len(self.engine.busy_slots)}.0\n'
            f'vllm:request_success_total{{finished_reason="stop"}} {self.engine.finished}.0\n'
        ).encode()

    def get_version(self, body):
        return {"version": self.engine.version or "0.36.0"}

    def post_tokenize(self, body):
        return {"tokens": [len(token) for token in self.engine.tokens(body["prompt"])]}

    def totals(self, counted):
        metrics = {
            "time_to_first_token_ms": scaled(counted["prefill_s"], 1000),
            "generation_time_ms": scaled(counted["decode_s"], 1000),
            "tokens_per_second": 1.0,
            "speculative_decoding": known(
                num_draft_tokens=counted["draft_tokens"],
                num_accepted_draft_tokens=counted["draft_accepted"],
            ),
        }
        details = {"completion_tokens_details": {"reasoning_tokens": counted["thinking_tokens"]}}
        return {"usage": self.usage(counted) | details, "metrics": metrics}


class SgLang(OpenAi):
    owner = "sglang"
    knows_ignore_eos = True
    uses_cache = Vllm.uses_cache
    post_v1_tokenize = Vllm.post_tokenize

    def about(self, model):
        return {"max_model_len": self.context(model)}

    def get_metrics(self, body):
        return f'sglang:num_requests_total{{model_name="m"}} {self.engine.finished}.0\n'.encode()

    def get_api_tags(self, body):
        return {"models": [{"name": model.name} for model in self.engine.models]}

    def get_server_info(self, body):
        model = self.engine.models[0]
        return {
            "version": self.engine.version or "1.0.1",
            "model_path": model.path or model.name,
            "kv_cache_dtype": "auto",
            "tp_size": 1,
            "host": "0.0.0.0",
        }

    def totals(self, counted):
        drafts = known(
            spec_num_proposed_drafts=counted["draft_tokens"],
            spec_num_correct_drafts=counted["draft_accepted"],
        )
        usage = self.usage(counted) | {"reasoning_tokens": counted["thinking_tokens"]}
        return {"usage": usage, "sglext": {"spec_tokens_details": drafts}}


class TabbyApi(OpenAi):
    """It lists every model, and answers with the first whichever is asked for."""

    owner = "tabbyAPI"

    def chosen(self, body):
        return self.engine.models[0]

    def get_v1_model(self, body):
        model = self.engine.models[0]
        held = {"max_seq_len": self.context(model), "cache_mode": "FP16", "chunk_size": 2048}
        return {"id": model.name, "parameters": held}

    def post_v1_token_encode(self, body):
        return {"tokens": [len(token) for token in self.engine.tokens(body["text"])]}

    def totals(self, counted):
        prefill_s = round(counted["prefill_s"], 2)
        read = counted["prompt_tokens"] - counted["cached_tokens"]
        times = {
            "prompt_time": prefill_s,
            "prompt_tokens_per_sec": round(read / prefill_s, 2) if prefill_s else "Indeterminate",
            "completion_time": round(counted["decode_s"], 2),
        }
        return {"usage": self.usage(counted) | times}


class LmStudio(OpenAi):
    owner = "organization_owner"
    statistics = False

    def context(self, model):
        return self.engine.loaded.get(model.name, {}).get("context_length", 4096)

    def get_api_v1_models(self, body):
        loaded = self.engine.loaded
        cards = [
            {
                "key": model.name,
                "quantization": {"name": model.quantisation},
                "max_context_length": model.context_tokens,
                "capabilities": known(reasoning={"default": "on"} if model.can_think else None),
                "loaded_instances": [
                    {"id": name, "config": {"eval_batch_size": 512} | config}
                    for name, config in loaded.items()
                    if name == model.name
                ],
            }
            for model in self.engine.models
        ]
        return {"models": cards}

    def post_api_v1_models_load(self, body):
        config = {key: value for key, value in body.items() if key != "model"}
        self.engine.load(self.chosen(body), config)
        return {"instance_id": body["model"], "status": "loaded"}

    def post_api_v1_models_unload(self, body):
        self.engine.unload(self.engine.find(body["instance_id"]))
        return body

    def post_api_v0_chat_completions(self, body):
        if not body["stream"]:
            runtime = {"name": "llama.cpp-linux-x86_64-nvidia-cuda-avx2", "version": "1.3.0"}
            return {"runtime": runtime}
        self.statistics = True
        return self.post_v1_chat_completions(body)

    def totals(self, counted):
        stats = {
            "generation_time": counted["decode_s"],
            "time_to_first_token": counted["prefill_s"],
        }
        return {"usage": self.usage(counted)} | known(stats=stats if self.statistics else None)


class LlamaSwap(LlamaCpp):
    """In front of one llama-server for each model."""

    def get_api_version(self, body):
        return {"version": "212", "commit": "0bdb372"}

    def get_v1_models(self, body):
        models = [
            {"id": m.name, "owned_by": "llama-swap", "meta": {"llamaswap": {"type": m.swap_type}}}
            for m in self.engine.models
        ]
        return {"data": models}

    def get_running(self, body):
        command = "llama-server --port 5800 \\\n  -fa on -ngl 99 -md /srv/models/draft.gguf"
        return {"running": [{"model": name, "cmd": command} for name in self.engine.loaded]}

    def route(self, path, body):
        if path.startswith("/api/models/unload/"):
            self.engine.unload(self.engine.find(path.split("/", 4)[4]))
            return {"msg": "ok"}
        if not path.startswith("/upstream/"):
            return self.refuse(400, "no model") if path == "/props" else super().route(path, body)
        _, _, name, inner = path.split("/", 3)
        model = self.engine.find(name)
        self.engine.load(model)
        if inner == "v1/models":
            return {"data": [{"id": name, "owned_by": self.owner} | self.about(model)]}
        return self.get_props(body, model) if inner == "props" else super().route(f"/{inner}", body)


PROTOCOLS = {
    "ollama": Ollama,
    "llama.cpp": LlamaCpp,
    "openai": OpenAi,
    "vllm": Vllm,
    "sglang": SgLang,
    "tabbyapi": TabbyApi,
    "lm-studio": LmStudio,
    "llama-swap": LlamaSwap,
}
