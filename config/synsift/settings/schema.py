"""The whole of `synsift.toml`."""

from typing import Annotated

from msgspec import Meta, field

from synsift.settings.classifier import ClassifierSettings
from synsift.settings.coevolution import CoevolutionSettings
from synsift.settings.esdrs import EsdrsSettings
from synsift.settings.features import FeatureSettings
from synsift.settings.history import HistorySettings
from synsift.settings.ifs import IfsSettings
from synsift.settings.lists import ListSettings
from synsift.settings.log import LogSettings
from synsift.settings.metrics import MetricsSettings
from synsift.settings.milter import MilterSettings
from synsift.settings.preprocessing import PreprocessingSettings
from synsift.settings.presets import PresetName
from synsift.settings.proxy import ProxySettings
from synsift.settings.reduction import ReductionSettings
from synsift.settings.retrain import RetrainSettings
from synsift.settings.sdrs import SdrsSettings
from synsift.settings.section import Section
from synsift.settings.selection import SelectionSettings
from synsift.settings.spamd import SpamdSettings
from synsift.settings.store import StoreSettings
from synsift.settings.verdict import VerdictSettings
from synsift.settings.watch import WatchSettings
from synsift.settings.weighting import WeightingSettings


class PipelineSettings(Section, frozen=True):
    """Everything that decides which model a set of labelled messages gives."""

    preset: Annotated[
        PresetName, Meta(description="The pipeline whose defaults apply. Keys that you set win over it.")
    ] = "default"
    seed: Annotated[int, Meta(description="Seeds every random choice in training.", ge=0, lt=2**32)] = 0
    preprocessing: PreprocessingSettings = field(default_factory=PreprocessingSettings)
    features: FeatureSettings = field(default_factory=FeatureSettings)
    reduction: ReductionSettings = field(default_factory=ReductionSettings)
    esdrs: EsdrsSettings = field(default_factory=EsdrsSettings)
    sdrs: SdrsSettings = field(default_factory=SdrsSettings)
    selection: SelectionSettings = field(default_factory=SelectionSettings)
    weighting: WeightingSettings = field(default_factory=WeightingSettings)
    coevolution: CoevolutionSettings = field(default_factory=CoevolutionSettings)
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)
    ifs: IfsSettings = field(default_factory=IfsSettings)


class Settings(PipelineSettings, frozen=True):
    """The pipeline, and how the filter runs."""

    verdict: VerdictSettings = field(default_factory=VerdictSettings)
    lists: ListSettings = field(default_factory=ListSettings)
    proxy: ProxySettings = field(default_factory=ProxySettings)
    milter: MilterSettings = field(default_factory=MilterSettings)
    spamd: SpamdSettings = field(default_factory=SpamdSettings)
    log: LogSettings = field(default_factory=LogSettings)
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    watch: WatchSettings = field(default_factory=WatchSettings)
    retrain: RetrainSettings = field(default_factory=RetrainSettings)
    store: StoreSettings = field(default_factory=StoreSettings)
    history: HistorySettings = field(default_factory=HistorySettings)

    @property
    def mail_addresses(self) -> tuple[str, ...]:
        """Wherever workers listen. With none the daemon only learns."""
        return (*self.proxy.listen, *self.milter.listen, *self.spamd.listen)

    @property
    def pipeline(self) -> PipelineSettings:
        return PipelineSettings(*(getattr(self, name) for name in PipelineSettings.__struct_fields__))
