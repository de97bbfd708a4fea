"""Settings of the classifiers."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

ClassifierKind = Literal["linear_svm", "logistic", "naive_bayes"]


class ClassifierSettings(Section, frozen=True):
    """What decides from the features."""

    kind: Annotated[ClassifierKind, Meta(description="The classifier.")] = "linear_svm"
    c: Annotated[
        float,
        Meta(description="How closely the SVMs and logistic regression fit the training mail.", gt=0, le=1e6),
    ] = 1.0
    smoothing: Annotated[
        float, Meta(description="What naive Bayes adds to each feature's total in a class.", gt=0, le=1e6)
    ] = 0.1


class IfsSettings(Section, frozen=True):
    """The intuitionistic fuzzy pattern matcher."""
