"""The `[preprocessing]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

Language = Literal["en", "tr", "da", "de", "es", "fr", "it", "nl", "pt", "ru", "sv"]
Symbols = Literal["keep", "remove", "name"]


class PreprocessingSettings(Section, frozen=True):
    """How text is rewritten and split into words."""

    language: Annotated[
        Language, Meta(description="The language of the stop list, stemmer, lemmas and case rules.")
    ] = "en"
    lowercase: Annotated[bool, Meta(description="Treat words that differ only in case as one.")] = True
    stemming: Annotated[bool, Meta(description='Cut words to their stems: "offering" to "offer".')] = False
    lemmas: Annotated[
        bool,
        Meta(description='Give English words their dictionary form ("went" to "go"), and others their stem.'),
    ] = False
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
