"""Documents as HTML."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader

from gmmenum.report.document import Document

_templates = Environment(loader=PackageLoader("gmmenum.report"), autoescape=True, trim_blocks=True)
_templates.globals["base64"] = lambda data: b64encode(data).decode()


def fragment(document: Document) -> str:
    return f"<div>\n{_templates.get_template('blocks.jinja').render(document=document)}</div>"


def page(title: str, document: Document) -> str:
    """One file that needs no network."""
    return _templates.get_template("page.jinja").render(title=title, document=document)
