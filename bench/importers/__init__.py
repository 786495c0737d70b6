"""Results that were measured elsewhere: by llama-bench, or by bench on another machine."""
