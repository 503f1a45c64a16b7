"""Render self-contained HTML from the templates beside this file, with all values escaped."""

import base64
import io
from collections.abc import Callable
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from seplimit.reporting import table_layout
from seplimit.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Inside a page, this rule of Matplotlib's would apply to everything. page.css has it for figures.
SVG_STYLE = '<style type="text/css">*{stroke-linejoin: round; stroke-linecap: butt}</style>'
ENVIRONMENT = Environment(
    loader=PackageLoader("seplimit.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, /, **context: object) -> str:
    """Render a whole document.

    Parameters
    ----------
    template
        The file name of a template that extends base.html.
    **context
        The template's variables.

    Returns
    -------
    str
        The HTML document.
    """
    return ENVIRONMENT.get_template(template).render(context, fragment=False)


def render_fragment(template: str, /, **context: object) -> str:
    """Render the content of a document for a notebook's cell.

    Parameters
    ----------
    template
        The file name of a template that extends base.html.
    **context
        The template's variables.

    Returns
    -------
    str
        HTML whose styles apply to nothing outside it.
    """
    return ENVIRONMENT.get_template(template).render(context, fragment=True)


def render_svg(draw: Callable[[Figure], object]) -> Markup:
    """Render a figure for the `figure` macro.

    Parameters
    ----------
    draw
        Draws on an empty figure.

    Returns
    -------
    Markup
        An SVG element, whose text Matplotlib has escaped.
    """
    from seplimit.reporting.plotting import open_figure, save_figure  # Matplotlib is slow to import

    buffer = io.StringIO()
    with open_figure() as figure:
        draw(figure)
        save_figure(figure, buffer, format="svg", metadata={"Date": None, "Creator": None})
    document = buffer.getvalue()
    return Markup(document[document.index("<svg") :].replace(SVG_STYLE, ""))


def encode_data_url(content: bytes | str, media_type: str) -> str:
    """Embed a file in a page.

    Parameters
    ----------
    content, media_type
        The file's bytes or text, and its type.

    Returns
    -------
    str
        A `data:` URL.
    """
    content = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


ENVIRONMENT.globals |= {
    "encode_data_url": encode_data_url,
    "render_svg": render_svg,
    "table_layout": table_layout,
    "version": __version__,
}
