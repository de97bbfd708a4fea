"""`synsift admin`."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes

import click

from synsift.admin.site import Site
from synsift.cli.options import named_home, with_local_site
from synsift.common.errors import NoAccess


@click.command()
@click.option("--read-only", is_flag=True, help="Refuse every change, and every copy of the whole store.")
@click.option("--escaped", is_flag=True, help="--home and --set are percent-encoded, as in a URL.")
@with_local_site
def admin(site: Site, read_only: bool, escaped: bool) -> None:
    """Answer another Synsift's calls on standard input and output.

    It is what --ssh runs on the server. It opens no port, and ends when its input does.
    """
    from synsift.admin.transport.rights import serve_as_owner
    from synsift.admin.transport.server import serve
    from synsift.admin.transport.ssh import options_for

    home = named_home()
    if escaped:
        home = home and _unescaped(home)
        overrides = {_unescaped(key): _unescaped(value) for key, value in site.overrides.items()}
        site = Site(Path(home) if home else None, overrides)
    options = options_for(home, site.overrides)
    try:
        _ = site.home
    except NoAccess as error:
        serve_as_owner(error.about["path"], options, read_only)
    serve(site, read_only, options=options)


def _unescaped(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(text))
