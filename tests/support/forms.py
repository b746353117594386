"""Helpers that read pages and submit their forms without a browser."""

from lxml import html


def extract_page_text(response):
    return " ".join(html.fromstring(response.content).text_content().split())


def get_form_values(response, field_name, **changes):
    """Return the values of the form that contains `field_name`, updated with `changes`.

    A value of None removes its field, as an unchecked checkbox does.
    """
    form = next(
        candidate
        for candidate in html.fromstring(response.content).forms
        if field_name in candidate.inputs
    )
    values = dict(form.form_values()) | changes
    return {name: value for name, value in values.items() if value is not None}


def submit_form(client, url, field_name, **changes):
    """Fetch `url`, post the form containing `field_name` with `changes`, and follow redirects."""
    return client.post(url, get_form_values(client.get(url), field_name, **changes), follow=True)
