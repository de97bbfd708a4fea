"""Settings that need a library which a server's installation leaves out.

They are refused where they are saved or trained with, and not where they are read: a model that is
already built needs no such library, and must go on scoring.
"""

from importlib.util import find_spec

from synsift.common.errors import SettingsError
from synsift.settings.schema import PipelineSettings


def check_extras(pipeline: PipelineSettings) -> None:
    if pipeline.reduction.method == "sdrs" and not find_spec("pymoo"):
        raise SettingsError(
            'reduction.method = "sdrs" needs the research extra. Choose another method, or in Synsift\'s '
            "source folder run `pip install '.[research]'`."
        )
