"""Numbers, names and sentences in one language. Templates escape them."""
