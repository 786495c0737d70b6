"""Results that were measured elsewhere: by llama-bench, or by bench on another machine.

Start with `importing`, which fills a `plan` and then writes it. `merge` plans for bench's own
files. llama-bench's are read by `formats` and `pasted` into `rows`, which `runs` and `setups` turn
into runs, and `llama_bench` plans which of those to add.
"""
