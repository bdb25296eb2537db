<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{{ language.tag }}">
<id>{{ feed_id }}</id>
<title>{{ say("facts.product.name") | plain }}</title>
<subtitle>{{ say("facts.product.summary") | plain }}{% for claim in standing %} {{ say(claim) | plain }}{% endfor %}</subtitle>
<author><name>{{ say("facts.product.name") | plain }}</name></author>
<updated>{{ (updated.values() | max).isoformat() }}</updated>
<link rel="self" type="application/atom+xml" href="{{ url('/feed.xml') }}"/>
{% if index %}
<link rel="alternate" type="text/html" href="{{ url(index.address) }}"/>
{% endif %}
{% for post, moment in posts %}
<entry>
<id>{{ ids[post.address] }}</id>
<title>{{ post.title | plain }}</title>
<summary>{{ post.description | plain }}</summary>
<published>{{ moment.isoformat() }}</published>
<updated>{{ updated[post.address].isoformat() }}</updated>
<link rel="alternate" type="text/html" href="{{ url(post.address) }}"/>
</entry>
{% endfor %}
{% for change in changes %}
<entry>
<id>{{ change.id }}</id>
<title>{{ change.title }}</title>
<updated>{{ change.timestamp.isoformat() }}</updated>
<link rel="alternate" type="text/html" href="{{ url(change.url_path) }}"/>
</entry>
{% endfor %}
</feed>
