"""`lanewise view`: the viewer for runs that were saved as JSON."""

import sys
from pathlib import Path

import click

from lanewise.cli import options
from lanewise.hosts.sessions.options import Shared
from lanewise.model.files import write_atomically


@click.command()
@click.argument("first", type=options.FILE, metavar="A.json")
@click.argument("second", type=options.FILE, required=False, metavar="[B.json]")
@click.option("--html", type=options.FILE, metavar="FILE", help="Write the page here, and do not open it.")
def view(first: Path, second: Path | None, html: Path | None) -> None:
    """Show a saved run as a page, or two side by side.

    Each file is the JSON of `time` or `minigpu`.
    """
    from lanewise.report.viewer.html import to_html
    from lanewise.report.viewer.saved import page_of

    paths = [first] if second is None else [first, second]
    output = html or Path(f"{first.stem}.view.html" if second is None else f"{first.stem}-vs-{second.stem}.html")
    Shared().check_outputs([output], paths)
    write_atomically(output, to_html(page_of(paths)).encode())
    if html is None:
        print(f"lanewise: wrote {output}", file=sys.stderr)
        if sys.stderr.isatty():
            click.launch(str(output.absolute()))
