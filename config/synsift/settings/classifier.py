"""The `[classifier]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

ClassifierKind = Literal[
    "linear_svm", "logistic", "naive_bayes", "polynomial_svm", "decision_tree", "random_forest",
    "bagged_trees", "rocchio", "neural_network", "knn", "rule", "ifs",
]  # fmt: skip
Metric = Literal["dice", "euclid", "inner"]


class ClassifierSettings(Section, frozen=True):
    """What decides from the features."""

    kind: Annotated[
        ClassifierKind,
        Meta(
            description="The classifier. With rule, each feature votes for the class that uses it most; "
            "ifs is the intuitionistic fuzzy pattern matcher."
        ),
    ] = "linear_svm"
    c: Annotated[
        float,
        Meta(description="How closely the SVMs and logistic regression fit the training mail.", gt=0, le=1e6),
    ] = 3.0
    two_sided: Annotated[
        bool,
        Meta(
            description="Fit the linear SVM or logistic regression on content and headers apart, "
            "and take the mean."
        ),
    ] = True
    smoothing: Annotated[
        float, Meta(description="What naive Bayes adds to each feature's total in a class.", gt=0, le=1e6)
    ] = 0.1
    degree: Annotated[int, Meta(description="The degree of the polynomial SVM.", ge=2, le=10)] = 2
    trees: Annotated[int, Meta(description="Trees in the random forest.", ge=1, le=5000)] = 100
    bags: Annotated[int, Meta(description="Trees in bagged_trees.", ge=1, le=5000)] = 25
    hidden: Annotated[int, Meta(description="Hidden units of the neural network.", ge=1, le=1024)] = 32
    neighbors: Annotated[int, Meta(description="How many neighbours vote in kNN.", ge=1, le=1000)] = 5
    metric: Annotated[
        Metric, Meta(description="Nearness in kNN: the Dice coefficient, distance or the inner product.")
    ] = "dice"
    max_features: Annotated[
        int,
        Meta(
            description="The trees, the neural network and the polynomial SVM see only this many "
            "features, those with the most information gain. At 0, they see all.",
            ge=0,
        ),
    ] = 2000
