"""`synsift admin`."""

import click

from synsift.admin.site import Site
from synsift.cli.options import with_site


@click.command()
@click.option("--read-only", is_flag=True, help="Refuse every call that would change the home.")
@with_site
def admin(site: Site, read_only: bool) -> None:
    """Answer another Synsift's calls on standard input and output.

    It is for programs to run. It opens no port, and ends when its input does.
    """
    from synsift.admin.transport.server import serve

    serve(site, read_only)
