"""A retrainer in a thread."""

import contextlib
import threading

from synsift.retrainer import loop
from synsift.settings import load_settings

# With the timer out of the way, only an event can explain what is learned.
EVENTS_ONLY = {"retrain.enabled": False, "watch.rescan_seconds": 86400}


@contextlib.contextmanager
def running(home, overrides=EVENTS_ONLY):
    retrainer = loop.Retrainer(home, load_settings(home, overrides))
    thread = threading.Thread(target=retrainer.run)
    thread.start()
    try:
        yield
    finally:
        retrainer.stop()
        thread.join()
