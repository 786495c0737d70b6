"""The loop on real engines. The tiny model never learned tools, so its template shows it how."""

import pytest

from bench import net
from bench.store.journal import journal_path, read_journal
from tests.support import real
from tests.support.cve_sources import only_questions

pytestmark = pytest.mark.real

EXAMPLES = "".join(
    f"<|im_start|>user\nA scan reported {name} in {product}. Is it exploited?<|im_end|>\n"
    '<|im_start|>assistant\n<tool_call>\n{"name": "cve_details", "arguments": {"cve_id": '
    f'"{name}"}} }}\n</tool_call><|im_end|>\n'
    for name, product in [
        ("CVE-2019-1111", "curl"),
        ("CVE-2020-2222", "sudo"),
        ("CVE-2021-3456", "bash"),
        ("CVE-2023-7890", "zlib"),
    ]
)
GO_TEMPLATE = (
    "{{ if .Tools }}" + EXAMPLES + '{{ end }}{{ range .Messages }}{{ if ne .Role "system" }}'
    "<|im_start|>{{ .Role }}\n{{ .Content }}{{ if .ToolCalls }}<tool_call>\n{{ range .ToolCalls }}"
    '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }} }\n{{ end }}'
    "</tool_call>{{ end }}<|im_end|>\n{{ end }}{{ end }}<|im_start|>assistant\n"
)
JINJA_TEMPLATE = (
    "{% if tools %}{% for tool in tools %}{{ tool.function.name }} {% endfor %}" + EXAMPLES
    + "{% endif %}{% for m in messages if m.role != 'system' %}<|im_start|>{{ m.role }}\n"
    "{{ m.content or '' }}{% for call in m.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }} }\n'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)  # fmt: skip


@pytest.fixture(params=["ollama", "llama.cpp"])
def engine(request, tmp_path):
    if request.param == "ollama":
        with real.real_ollama(tmp_path) as url, net.client(url, timeout=60) as client:
            body = {"model": "smol", "from": real.OLLAMA_MODELS[0], "template": GO_TEMPLATE}
            client.post(f"{url}/api/create", json=body | {"stream": False}).raise_for_status()
            yield url
    else:
        model = "--model", real.models()[0], "--alias", "smol", "-c", 4096, "-np", 1, "-t", 1
        template = "--jinja", "--chat-template", JINJA_TEMPLATE
        with real.real_llama_server(tmp_path, *model, *template) as url:
            yield url


def test_a_real_model_calls_a_tool_and_is_shown_its_result(world, bench, home, engine, monkeypatch):
    # Left to itself it repeats its call for all eight turns, which takes minutes.
    monkeypatch.setattr("bench.subjects.tool_loop.MAX_TURNS", 2)
    only_questions(home, "xz")
    greedy = "[models.smol]\nsampling = { temperature = 0 }\n"
    (home.root / "bench.toml").write_text(world.toml() + greedy, encoding="utf-8")
    options = "--language", "en", "--sampling", "recommended", "--max-tokens", 60, "--repeats", 1
    [done] = bench("run", "cve", "--engine", engine, "--model", "smol", *options, "--json").data
    [sample] = read_journal(journal_path(home, done["id"])).samples.values()
    first, second = sample.exchanges
    assert done["status"] == "complete"
    assert "A backdoor, starting with version 5.6.0" in first.tool_calls[0].result
    assert second.prompt_tokens > 150  # The question and the call alone are about 100.
