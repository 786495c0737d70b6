"""Every message that the site can show, as Babel finds them."""

from pathlib import Path

from babel.messages.extract import extract_from_dir

import bench.site

KEYWORDS = {"_": None, "gettext": None, "say": None, "message": None}
PLURALS = {"ngettext": (1, 2), "count": (1, 2)}


def messages():
    methods = [("**.py", "python"), ("templates/**", "jinja2")]
    options = {"templates/**": {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}}
    found = extract_from_dir(Path(bench.site.__file__).parent, methods, options, KEYWORDS | PLURALS)
    return list(dict.fromkeys(message for _, _, message, _, _ in found))
