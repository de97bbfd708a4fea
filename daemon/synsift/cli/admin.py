"""`synsift admin`."""

import click

from synsift.admin.site import Site
from synsift.cli.options import named_home, with_local_site
from synsift.common.errors import NoAccess


@click.command()
@click.option("--read-only", is_flag=True, help="Refuse every change, and every copy of the whole store.")
@with_local_site
def admin(site: Site, read_only: bool) -> None:
    """Answer another Synsift's calls on standard input and output.

    It is what --ssh runs on the server. It opens no port, and ends when its input does.
    """
    from synsift.admin.transport.rights import serve_as_owner
    from synsift.admin.transport.server import serve
    from synsift.admin.transport.ssh import options_for

    options = options_for(named_home(), site.overrides)
    try:
        _ = site.home
    except NoAccess as error:
        serve_as_owner(error.about["path"], options, read_only)
    serve(site, read_only, options=options)
