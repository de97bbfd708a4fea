import click

from synsift.admin.site import Site
from synsift.cli.options import with_site


@click.command()
@click.option(
    "--listen", metavar="HOST:PORT", help="Where mail comes in, or unix:/path. Default: 127.0.0.1:10025."
)
@click.option("--relay", metavar="HOST:PORT", help="The next hop, or unix:/path. Default: 127.0.0.1:10026.")
@click.option("--spamd", metavar="HOST:PORT", help="Also answer the spamd protocol there, or on unix:/path.")
@with_site
def serve(site: Site, listen: str | None, relay: str | None, spamd: str | None) -> None:
    """Tag mail on its way to the next hop, and keep learning.

    Runs in the foreground. SIGTERM or Ctrl-C lets the messages under way finish. SIGHUP, or saving
    synsift.toml, applies new settings without dropping a connection. With --listen "" and no
    spamd it only learns, which suits `synsift filter`.
    """
    from synsift.supervisor.main import Supervisor

    given = {"proxy.listen": listen, "proxy.relay": relay, "spamd.listen": spamd}
    Supervisor(
        site.home, site.overrides | {key: text for key, text in given.items() if text is not None}
    ).run()
