"""Whatever answers: a model on an engine, that model in a tool loop, or a target."""
