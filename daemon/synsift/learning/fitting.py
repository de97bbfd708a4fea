"""Fitting a model to the stored messages, and saving it as a version."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from synsift.learning import quality_gate
from synsift.learning.dataset import Listing, load_dataset, tidy_cache
from synsift.learning.trigger import pipeline_values
from synsift.lexicon.languages import Languages
from synsift.mail.verdict import Label
from synsift.progress import Progress
from synsift.readiness import missing_for_training
from synsift.scoring import resemblance
from synsift.settings import Home, Settings, settings_from
from synsift.settings.catalogue import catalogue
from synsift.store.languages import checksums_of
from synsift.store.lessons import standing
from synsift.store.messages import open_store
from synsift.store.versions import Version, Versions

if TYPE_CHECKING:
    from synsift.training import Trained


@dataclass(frozen=True)
class Fit:
    trained: "Trained"
    scores: quality_gate.Scores
    sketches: resemblance.Sketches
    revision: int
    settings: Settings
    languages: Languages

    def save(
        self, versions: Versions, number: int, refusal: str = "", created: float | None = None
    ) -> Version:
        self.trained.save(versions.model_file(number), self.languages)
        quality_gate.save_scores(versions.scores_file(number), self.scores)
        resemblance.save_sketches(versions.sketches_file(number), self.sketches)
        info = self.trained.info
        version = Version(
            number=number,
            created=created or time.time(),
            revision=self.revision,
            pipeline=pipeline_values(self.settings),
            ham=info.ham,
            spam=info.spam,
            features_before=info.features_before,
            features_after=info.features_after,
            figures=dict(info.figures),
            refusal=refusal,
            languages=checksums_of(self.languages),
            set_aside=info.marks.described(),
        )
        versions.add(version)
        return version


def fit(
    home: Home,
    settings: Settings,
    progress: Progress,
    only: Mapping[bytes, Label] | None = None,
    listing: Listing | None = None,
) -> Fit:
    """To all the stored messages, or to `only` those, under those labels."""
    data = load_dataset(home, settings.pipeline, progress, only, listing)
    if only is None:
        tidy_cache(home, settings.pipeline, data.messages, data.marks, data.languages)
    from synsift.training import train_model

    trained = train_model(
        data.counts, data.is_spam, settings.pipeline, progress, marks=data.marks, weights=data.weights
    )
    scores = quality_gate.scores_of(data.messages, trained.cross_validated)
    return Fit(trained, scores, data.sketches, data.revision.latest, settings, data.languages)


def settings_of(version: Version) -> Settings:
    """Those that it was built with, as far as this release has them."""
    return settings_from({key: value for key, value in version.pipeline.items() if key in catalogue()})


def still_taught(home: Home, scores: quality_gate.Scores) -> dict[bytes, Label]:
    """A version's messages and labels, less those that have since been forgotten, undone or dropped."""
    with open_store(home.path) as store:
        current = {message.identity: message.label for message in store.listing()[1]}
        return {
            name: label
            for name, label in quality_gate.labels_of(scores)
            if current.get(name) == label
            or (name in current and any(lesson.label == label for lesson in standing(store.lessons_on(name))))
        }


def lacking(labels: Mapping[bytes, Label]) -> str | None:
    """What a model of these messages would still need."""
    spam = sum(label == "spam" for label in labels.values())
    return missing_for_training(len(labels) - spam, spam)
