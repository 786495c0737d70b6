<?xml version="1.0" encoding="utf-8"?>
{% import "parts.html" as parts %}
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{{ language.code }}">
<id>urn:homelab-bench:{{ site_name | urlencode }}:{{ language.code }}</id>
<title>{{ site_name }}: {{ _("Corrections") }}</title>
<author><name>{{ site_name }}</name></author>
<link href="{{ links.page('corrections') }}"/>
<link rel="self" href="{{ links.file_in_language('corrections/feed.xml') }}"/>
<updated>{{ entries[0].at.isoformat() if entries else "1970-01-01T00:00:00+00:00" }}</updated>
{% for entry in entries %}
<entry>
<id>urn:homelab-bench:{{ entry.page }}:{{ entry.id | urlencode }}:{{ language.code }}</id>
<title>{{ entry.title }}: {{ parts.what_happened(entry) }}</title>
<link href="{{ links.page(entry.page) }}"/>
<updated>{{ entry.at.isoformat() }}</updated>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>{{ entry.reason }}</p>
{% if entry.leading %}{{ parts.changes(entry.leading + entry.folded) }}{% endif %}</div></content>
</entry>
{% endfor %}
</feed>
