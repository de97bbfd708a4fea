"""Settings of how text becomes words and concepts."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

Language = Literal["en", "tr", "da", "de", "es", "fr", "it", "nl", "pt", "ru", "sv"]
# The lemmatizer's other lists may derive from FreeLing's, which are under the GPL and its kin.
LANGUAGES_WITH_LEMMAS = ("en", "tr", "da", "de", "it", "nl", "sv")
Symbols = Literal["keep", "remove", "name"]


class PreprocessingSettings(Section, frozen=True):
    """How text is rewritten and split into words."""

    language: Annotated[
        Language, Meta(description="The language of the stop list, stemmer, lemmas and case rules.")
    ] = "en"
    lowercase: Annotated[bool, Meta(description="Treat words that differ only in case as one.")] = True
    stemming: Annotated[bool, Meta(description='Cut words to their stems: "offering" to "offer".')] = False
    lemmas: Annotated[bool, Meta(description='Give words their dictionary form: "went" to "go".')] = False
    stop_words: Annotated[bool, Meta(description='Drop the commonest words, such as "the".')] = False
    stop_words_last: Annotated[
        bool,
        Meta(
            description="Apply the stop list after stemming and with regard to case, "
            'so that "wa" (from "was") and "The" survive.'
        ),
    ] = False
    min_length: Annotated[int, Meta(description="Drop words with fewer letters than this.", ge=1, le=10)] = 1
    contractions: Annotated[bool, Meta(description="""Expand English contractions: "won't".""")] = False
    acronyms: Annotated[bool, Meta(description='Expand common English acronyms: "asap".')] = False
    slang: Annotated[bool, Meta(description='Translate English slang and text speak: "plz".')] = False
    interjections: Annotated[bool, Meta(description='Drop English interjections: "wow", "hmmm".')] = False
    emoji: Annotated[
        Symbols, Meta(description="Keep emoji, remove them, or put their names in their place.")
    ] = "keep"
    emoticons: Annotated[Symbols, Meta(description='The same for emoticons, such as ":-)".')] = "keep"

    def __post_init__(self) -> None:
        if self.lemmas and self.language not in LANGUAGES_WITH_LEMMAS:
            raise ValueError(f"lemmas exist only for {', '.join(LANGUAGES_WITH_LEMMAS)}. Use stemming")


class ReductionSettings(Section, frozen=True):
    """How synsets are merged into fewer features."""

    method: Annotated[
        Literal["esdrs", "sdrs", "level", "none"],
        Meta(
            description="Group related synsets of one class (esdrs), search for groups by evolution (sdrs), "
            "lift every noun to one level of WordNet (level), or keep each synset apart (none)."
        ),
    ] = "esdrs"
    merge: Annotated[
        Literal["sum", "or"],
        Meta(description="Sum the counts of a group's members, or turn every count into 1 if present."),
    ] = "sum"
    level: Annotated[
        int,
        Meta(
            description='The level that the method "level" lifts nouns to; "entity" is level 1.', ge=2, le=20
        ),
    ] = 4


class EsdrsSettings(Section, frozen=True):
    """e-SDRS grouping."""

    md: Annotated[
        int,
        Meta(description="Maximum distance: the longest path, in edges, that one merge spans.", ge=1, le=8),
    ] = 3
    rs: Annotated[
        float,
        Meta(
            description="Required similarity: the share of a group's messages that must be of one class.",
            gt=0.5,
            le=1,
        ),
    ] = 0.8
    min_documents: Annotated[
        int,
        Meta(description="A synset found in fewer training messages than this counts as unseen.", ge=1),
    ] = 1
    unseen: Annotated[
        Literal["ancestor", "drop"],
        Meta(description="A synset that is in no group joins its nearest grouped ancestor, or is dropped."),
    ] = "ancestor"
    unseen_distance: Annotated[
        int,
        Meta(description="How many edges away that ancestor may be. 0 sets no limit.", ge=0),
    ] = 0


class SdrsSettings(Section, frozen=True):
    """SDRS, the evolutionary search that e-SDRS replaces."""

    variant: Annotated[
        Literal["lossless", "lossy", "low_loss"],
        Meta(
            description="The search may lift synsets (lossless), delete them (lossy), or do both (low_loss)."
        ),
    ] = "low_loss"
    max_steps: Annotated[
        int, Meta(description="How many hypernym steps a synset may be lifted.", ge=1, le=20)
    ] = 2
    population: Annotated[int, Meta(description="Candidates in each generation.", ge=4, le=1000)] = 100
    evaluations: Annotated[
        int, Meta(description="Stop after the generation that reaches this many candidates.", ge=1)
    ] = 25_000
    seconds: Annotated[
        float,
        Meta(
            description="Stop each search after this long. A search that the clock ends cannot be repeated "
            "exactly. 0 sets no limit.",
            ge=0,
        ),
    ] = 20.0
