<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{{ language.code }}">
<id>urn:homelab-bench:{{ site_name | urlencode }}:pages:{{ language.code }}</id>
<title>{{ site_name }}</title>
<author><name>{{ site_name }}</name></author>
<link href="{{ links.page('') }}"/>
<link rel="self" href="{{ links.file_in_language('feed.xml') }}"/>
<updated>{{ pages[0][1].isoformat() if pages else "1970-01-01T00:00:00+00:00" }}</updated>
{% for text, published in pages %}
<entry>
{# A renamed page keeps the id of its first name, so that nobody is told of it twice. #}
<id>urn:homelab-bench:{{ (text.edition.former_pages + [text.edition.page])[0] }}:{{ language.code }}</id>
<title>{{ text.title }}</title>
<link href="{{ links.page(text.edition.page) }}"/>
<updated>{{ published.isoformat() }}</updated>
<summary>{{ text.description }}</summary>
</entry>
{% endfor %}
</feed>
