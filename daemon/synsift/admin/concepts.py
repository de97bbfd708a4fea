"""What a choice of MD and RS would do to the stored mail's concepts, without building a model.

The last concept counts and the last grouping are kept, so that trying another value takes only the fit.
"""

import dataclasses
import functools
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from synsift.admin.interface import call
from synsift.admin.languages import definitions_of
from synsift.common.errors import ModelError
from synsift.lexicon import SYNSETS, load_lexicon
from synsift.mail.verdict import Label
from synsift.progress import Progress, silent
from synsift.settings import Home, PipelineSettings
from synsift.store.languages import LanguageFiles
from synsift.store.messages import open_store

if TYPE_CHECKING:
    from synsift.methods.esdrs.report import Group

MOST_GROUPS = 300
EXAMPLES = 5


class Concept(NamedTuple):
    """A synset, with how many ham and spam messages hold it. One that only joins others up has none."""

    name: str
    ham: int
    spam: int
    size: int
    """The group's members at and below it."""
    examples: list[str]
    """The most frequent of those below it."""
    matches: bool
    """The search names it."""
    children: list["Concept"]
    definition: str
    """Empty until WordNet has been fetched."""


@dataclass(frozen=True)
class Preview:
    ham: int
    spam: int
    before: int
    """The synsets that occur in the stored mail."""
    after: int
    merged: int
    """The features that are made of several synsets."""
    found: int
    groups: list[Concept]
    """The first of those found: best match, then largest. A root counts the whole group's messages."""


@dataclass(frozen=True)
class _Asked:
    home: Home
    revision: int
    languages: tuple[int, ...]
    pipeline: PipelineSettings
    progress: Progress = dataclasses.field(compare=False)


class _Counted(NamedTuple):
    matrix: Any
    is_spam: Any
    synsets: int


@call("reads", apart=True)
def preview_groups(
    home: Home,
    pipeline: PipelineSettings,
    search: str = "",
    mostly: Label | None = None,
    progress: Progress = silent,
) -> Preview:
    if "concepts" not in pipeline.features.views:
        raise ModelError("The model reads no concepts. Add them to features.views.")
    if pipeline.reduction.method != "esdrs":
        raise ModelError(
            f'MD and RS belong to e-SDRS, and reduction.method is "{pipeline.reduction.method}".'
        )
    with open_store(home.path) as store:
        revision, counts = store.revision().latest, store.counts()
    if not all(counts.values()):
        raise ModelError("Groups form once both ham and spam have been taught.")
    languages = tuple(LanguageFiles(home.path).checksums().values())
    groups, before = _grouped(_Asked(home, revision, languages, pipeline, progress))
    words = search.casefold().strip()
    senses = set(load_lexicon().senses(words)) if words else set()
    wanted = [g for g in groups if mostly in (None, "spam" if g.spam > g.ham else "ham")]
    ranked = [(rank, group) for group in wanted if (rank := _rank(group, words, senses)) is not None]
    ranked.sort(key=lambda pair: pair[0])
    definitions = definitions_of(home)
    shown = [_described(group, words, senses, definitions) for _, group in ranked[:MOST_GROUPS]]
    merged = sum(len(group.members) > 1 for group in groups)
    return Preview(counts["ham"], counts["spam"], before, len(groups), merged, len(ranked), shown)


@functools.lru_cache(maxsize=1)
def _grouped(asked: _Asked) -> tuple[list["Group"], int]:
    from synsift.esdrs import build_reducer, describe_groups

    ungrouped = replace(asked.pipeline, esdrs=PipelineSettings().esdrs)
    counted = _counted(dataclasses.replace(asked, pipeline=ungrouped))
    asked.progress("Grouping", 0, 0)
    reducer = build_reducer(asked.pipeline)
    assert reducer is not None
    groups = describe_groups(reducer.fit(counted.matrix, counted.is_spam), counted.matrix, counted.is_spam)
    return sorted(groups, key=lambda group: (-len(group.members), -group.ham - group.spam)), counted.synsets


@functools.lru_cache(maxsize=1)
def _counted(asked: _Asked) -> _Counted:
    from synsift.learning.dataset import load_dataset
    from synsift.methods.stages import document_counts

    data = load_dataset(asked.home, asked.pipeline, asked.progress)
    concepts = data.counts.matrix(SYNSETS)
    return _Counted(concepts, data.is_spam, int((document_counts(concepts) > 0).sum()))


def _rank(group: "Group", words: str, senses: set[int]) -> int | None:
    """0 for a group with a sense of the words, 1 for one that only has them in a name."""
    synsets = [group.root, *(member.synset for member in group.members)]
    if not words or not senses.isdisjoint(synsets):
        return 0
    name = load_lexicon().name
    return 1 if any(words in name(synset).casefold() for synset in synsets) else None


def _described(group: "Group", words: str, senses: set[int], definitions: list[str]) -> Concept:
    lexicon = load_lexicon()
    counts = {member.synset: (member.ham, member.spam) for member in group.members}
    children: dict[int, dict[int, None]] = defaultdict(dict)
    below: dict[int, list[int]] = defaultdict(list)
    for member in counts:
        synset = member
        while synset != group.root:
            parent = int(lexicon.parents[synset])
            assert parent >= 0, "a group's root is above all its members"
            children[parent][synset] = None
            below[parent].append(member)
            synset = parent

    def concept(synset: int) -> Concept:
        name, (ham, spam) = lexicon.name(synset), counts.get(synset, (0, 0))
        size, examples = len(below[synset]) + (synset in counts), below[synset][:EXAMPLES]
        matches = bool(words) and (synset in senses or words in name.casefold())
        return Concept(
            name,
            ham,
            spam,
            size,
            list(map(lexicon.name, examples)),
            matches,
            list(map(concept, children[synset])),
            definitions[synset] if definitions else "",
        )

    return concept(group.root)._replace(ham=group.ham, spam=group.spam)
