import click

from synsift.admin.settings import current_settings
from synsift.admin.site import Site
from synsift.cli.options import with_local_site
from synsift.settings.proxy import ProxySettings


@click.command()
@click.option(
    "--listen", metavar="HOST:PORT", help="Where mail comes in, or unix:/path. Default: 127.0.0.1:10025."
)
@click.option("--relay", metavar="HOST:PORT", help="The next hop, or unix:/path. Default: 127.0.0.1:10026.")
@click.option(
    "--milter",
    metavar="HOST:PORT",
    help="Be a milter there, or on unix:/path. The proxy then runs only if its addresses are set.",
)
@click.option("--spamd", metavar="HOST:PORT", help="Also answer the spamd protocol there, or on unix:/path.")
@with_local_site
def serve(site: Site, listen: str | None, relay: str | None, milter: str | None, spamd: str | None) -> None:
    """Tag mail on its way to the next hop, and keep learning.

    Runs in the foreground. SIGTERM or Ctrl-C lets the messages under way finish. SIGHUP, or saving
    synsift.toml, applies new settings without dropping a connection. With --listen "" and no
    milter or spamd it only learns, which suits `synsift filter`.
    """
    from synsift.supervisor.main import Supervisor

    given = {"proxy.listen": listen, "proxy.relay": relay, "milter.listen": milter, "spamd.listen": spamd}
    overrides = site.overrides | {key: text for key, text in given.items() if text is not None}
    if milter and not {"proxy.listen", "proxy.relay"} & overrides.keys():
        proxy, usual = site.call(current_settings).proxy, ProxySettings()
        if (proxy.listen, proxy.relay) == (usual.listen, usual.relay):
            overrides["proxy.listen"] = ""
    Supervisor(site.home, overrides).run()
