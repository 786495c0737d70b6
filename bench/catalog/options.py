"""The options of `bench run` that mean something to one suite only."""

# By the field of `Job` that holds the option. Such an option is refused without its suite, so the
# command that a page gives for any other suite leaves it out.
SUITE_OPTIONS = {
    "lengths": "speed",
    "users": "concurrency",
    "seed": "freshbench",
    "problems": "freshbench",
    "reference": "fidelity",
    "text": "fidelity",
}
