"""How results show in a notebook."""

import html


def framed(page: str) -> str:
    """A whole page, whose style must not reach the notebook."""
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="width:100%;height:40em;border:0"></iframe>'


def preformatted(text: str) -> str:
    return f'<pre style="white-space:pre-wrap">{html.escape(text)}</pre>'
