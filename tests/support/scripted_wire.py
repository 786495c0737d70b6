"""The scripted engine's protocols. They follow captures of the real engines."""

import json

from tests.support.scripted_http import Handler, known, scaled

_LOAD_OPTIONS = ("num_ctx", "num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap")


def _tagged(model):
    return model.name if ":" in model.name else f"{model.name}:latest"


class Ollama(Handler):
    def error_record(self, status, message):
        return {"error": message}

    def frame(self, record):
        return json.dumps(record) + "\n"

    def route(self, path, body):
        if body is not None:
            self.model = self.engine.find(body["model"])
            if self.model is None:
                return self.refuse(404, f"model '{body['model']}' not found")
        return super().route(path, body)

    def listing(self, model):
        return {
            "name": _tagged(model),
            "model": _tagged(model),
            "size": 144811150,
            "digest": "e3904c89" * 8,
            "details": {"format": model.format, "quantization_level": model.quantisation},
        }

    def get_api_version(self, body):
        return {"version": self.engine.version or "0.24.0"}

    def get_api_tags(self, body):
        return {"models": [self.listing(model) for model in self.engine.models]}

    def get_v1_models(self, body):
        return {"data": [{"id": _tagged(m), "owned_by": "library"} for m in self.engine.models]}

    def get_api_ps(self, body):
        memory = {"size": 200_000_000, "size_vram": round(200_000_000 * self.engine.gpu_share)}
        return {
            "models": [
                self.listing(self.engine.find(name))
                | memory
                | {
                    "context_length": held["num_ctx"],
                    "expires_at": f"T{self.engine.idle_at.get(name)}",
                }
                for name, held in self.engine.loaded.items()
            ]
        }

    def post_api_show(self, body):
        model = self.model
        able = {"completion": True, "thinking": model.can_think, "tools": model.can_use_tools}
        modelfile = f"# FROM {_tagged(model)}\n\nFROM /ollama/blobs/sha256-{model.sha256}\n"
        if model.draft_sha256:
            modelfile += f"DRAFT /ollama/blobs/sha256-{model.draft_sha256}\n"
        return {
            "modelfile": modelfile,
            "parameters": "\n".join(f"{key:30} {value}" for key, value in model.parameters.items()),
            "details": self.listing(model)["details"],
            "model_info": {
                "general.architecture": model.architecture,
                "general.parameter_count": 134515008,
                f"{model.architecture}.context_length": model.context_tokens,
            },
            "capabilities": [name for name, can in able.items() if can],
        }

    def make_ready(self, body):
        """The context and the seconds of loading; no context when it was refused."""
        options = {k: v for k, v in body.get("options", {}).items() if k in _LOAD_OPTIONS}
        options["num_ctx"] = min(options.get("num_ctx", 4096), self.model.context_tokens)
        if options["num_ctx"] > (self.engine.memory_tokens or options["num_ctx"]):
            self.engine.unload(self.model)
            self.refuse(500, "model requires more system memory (40 GiB) than is available (8 GiB)")
            return None, 0
        return options["num_ctx"], self.engine.load(self.model, options)

    def post_api_generate(self, body):
        done = {"model": body["model"], "response": "", "done": True}
        if body.get("keep_alive") == 0:
            self.engine.unload(self.model)
            return done | {"done_reason": "unload"}
        if self.make_ready(body)[0] is None:
            return None
        if not body.get("prompt"):
            return done | {"done_reason": "load"}
        self.engine.cache = self.engine.tokens(body["prompt"])
        return done | {"done_reason": "length", "prompt_eval_count": len(self.engine.cache)}

    def post_api_chat(self, body):
        engine, model = self.engine, self.model
        if body.get("think") and not model.can_think:
            return self.refuse(400, f'"{model.name}" does not support thinking')
        if body.get("tools") and not model.can_use_tools:
            return self.refuse(400, f"{model.name} does not support tools")
        reply = engine.decide(body)
        if reply.status != 200:
            return self.refuse(reply.status, reply.error, reply.headers)
        context, load_s = self.make_ready(body)
        if context is None:
            return None
        prompt = engine.tokens(engine.render(body["messages"]))
        if len(prompt) > context and body.get("truncate") is False:
            return self.refuse(400, "the input length exceeds the context length")
        limit = body.get("options", {}).get("num_predict")
        turn = engine.plan(model, reply, prompt[:context], limit=limit, context=context)

        def record(**message):
            return {
                "model": reply.model or body["model"],
                "created_at": "2027-01-02T07:07:38.725143144Z",
                "message": {"role": "assistant", "content": ""} | message,
                "done": False,
            }

        def token(kind, text):
            if kind in ("thinking", "text"):
                return record(thinking=text) if kind == "thinking" else record(content=text)
            return None

        def closing():
            records = []
            for index, (name, arguments) in enumerate([] if turn.hit_limit else reply.tool_calls):
                function = {"index": index, "name": name, "arguments": _parsed(arguments)}
                records.append(record(tool_calls=[{"id": f"call_{index}", "function": function}]))
            counted = turn.counters
            says_cached = engine.reports_cache or "cached_tokens" in reply.counters
            durations = known(
                load_duration=load_s + 0.00004,
                prompt_eval_duration=counted["prefill_s"],
                eval_duration=counted["decode_s"] or None,
            )
            records.append(
                record()
                | {"done": True, "done_reason": "length" if turn.hit_limit else "stop"}
                | {name: round(seconds * 1e9) for name, seconds in durations.items()}
                | known(
                    prompt_eval_count=counted["prompt_tokens"],
                    prompt_eval_cached_count=counted["cached_tokens"] if says_cached else None,
                    eval_count=counted["output_tokens"],
                )
            )
            return records

        return self.stream(turn, "application/x-ndjson", [], token, closing)


def _parsed(arguments):
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments


class OpenAi(Handler):
    owner = "me"
    reasoning = "reasoning_content"
    knows_ignore_eos = False

    def error_record(self, status, message):
        return {"error": {"code": status, "message": message, "type": "server_error"}}

    def frame(self, record):
        return f"data: {record if isinstance(record, str) else json.dumps(record)}\n\n"

    def context(self, model):
        return self.engine.context_tokens or model.context_tokens

    def about(self, model):
        return {}

    def get_v1_models(self, body):
        entries = [
            {"id": model.name, "object": "model", "owned_by": self.owner} | self.about(model)
            for model in self.engine.models
        ]
        return {"object": "list", "data": entries}

    def uses_cache(self, body):
        return True

    def too_long(self, tokens, context):
        return f"This model's maximum context length is {context} tokens. You requested {tokens}."

    def usage(self, counted):
        hidden = {"reasoning_tokens": counted["thinking_tokens"]}
        return known(
            prompt_tokens=counted["prompt_tokens"],
            completion_tokens=counted["output_tokens"],
            completion_tokens_details=hidden if self.engine.hides_thinking else None,
        )

    def totals(self, counted):
        return {"usage": self.usage(counted)}

    def chosen(self, body):
        return self.engine.find(body.get("model"))

    def post_v1_chat_completions(self, body):
        engine = self.engine
        if (model := self.chosen(body)) is None:
            return self.refuse(404, f"The model `{body.get('model')}` does not exist.")
        reply = engine.decide(body)
        if reply.status != 200:
            return self.refuse(reply.status, reply.error, reply.headers)
        engine.load(model, engine.loaded.get(model.name))
        prompt = engine.tokens(engine.render(body["messages"]))
        if len(prompt) >= self.context(model):
            return self.refuse(400, self.too_long(len(prompt), self.context(model)))
        if len(prompt) > (engine.memory_tokens or len(prompt)):
            return self.refuse(500, "CUDA error: out of memory")
        turn = engine.plan(
            model,
            reply,
            prompt,
            limit=body.get("max_tokens"),
            context=self.context(model),
            use_cache=self.uses_cache(body),
            ignore_eos=self.knows_ignore_eos and body.get("ignore_eos"),
        )
        envelope = {
            "created": 1798873625,
            "id": "chatcmpl-UlS3LUPjZPonioqjTpAu9eyHCoepPBPm",
            "model": reply.model or model.name,
            "object": "chat.completion.chunk",
        }
        begun = set()

        def chunk(delta, finish_reason=None):
            choice = {"finish_reason": finish_reason, "index": 0, "delta": delta}
            return {"choices": [choice]} | envelope

        def token(kind, text):
            if kind in ("thinking", "text"):
                return chunk({"content" if kind == "text" else self.reasoning: text})
            call = {"index": kind, "function": {"arguments": text}}
            if kind not in begun:
                begun.add(kind)
                call |= {"id": f"call_{kind}", "type": "function"}
                call["function"]["name"] = reply.tool_calls[kind][0]
            return chunk({"tool_calls": [call]})

        def closing():
            reason = "length" if turn.hit_limit else "tool_calls" if reply.tool_calls else "stop"
            records = [chunk({}, reason), "[DONE]"]
            if body.get("stream_options", {}).get("include_usage"):
                records.insert(1, {"choices": []} | envelope | self.totals(turn.counters))
            return records

        opening = [chunk({"role": "assistant", "content": None})]
        return self.stream(turn, "text/event-stream", opening, token, closing)


class LlamaCpp(OpenAi):
    owner = "llamacpp"
    knows_ignore_eos = True

    def about(self, model):
        sizes = {"n_ctx": self.context(model), "n_ctx_train": model.context_tokens}
        return {"aliases": [model.name], "meta": sizes | {"n_params": 134515008}}

    def chosen(self, body):
        return super().chosen(body) or self.engine.models[0]

    def uses_cache(self, body):
        return body.get("cache_prompt", True)

    def too_long(self, tokens, context):
        return f"request ({tokens} tokens) exceeds the available context size ({context} tokens)"

    def get_health(self, body):
        return {"status": "ok"}

    def get_slots(self, body):
        engine = self.engine
        return [
            {"id": number, "id_task": task, "is_processing": number in engine.busy_slots}
            for number, task in engine.slot_tasks.copy().items()
        ]

    def get_props(self, body, model=None):
        model = model or self.engine.models[0]
        return {
            "default_generation_settings": {"n_ctx": self.context(model)},
            "total_slots": self.engine.slots or 1,
            "model_alias": model.name,
            "model_path": model.path or f"/srv/models/{model.name}.gguf",
            "chat_template": "{% if enable_thinking %}<think>{% endif %}" * model.can_think
            + "{{m}}",
            "chat_template_caps": {"supports_tools": model.can_use_tools},
            "build_info": self.engine.version or "b1-3c585b3",
            "is_sleeping": False,
        }

    def post_tokenize(self, body):
        return {"tokens": [len(token) for token in self.engine.tokens(body["content"])]}

    def totals(self, counted):
        whole, cached = counted["prompt_tokens"], counted["cached_tokens"]
        timings = known(
            cache_n=cached,
            prompt_n=None if whole is None else whole - (cached or 0),
            prompt_ms=scaled(counted["prefill_s"], 1000),
            predicted_n=counted["output_tokens"],
            predicted_ms=scaled(counted["decode_s"], 1000),
            draft_n=counted["draft_tokens"],
            draft_n_accepted=counted["draft_accepted"],
        )
        details = {"prompt_tokens_details": known(cached_tokens=cached)}
        return {"usage": self.usage(counted) | details, "timings": timings}
