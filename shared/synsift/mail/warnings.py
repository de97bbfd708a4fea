"""A gateway's warning of outside mail. They are worded much alike, so one is known before any lesson.

Anyone can imitate one. So a sentence goes only if it keeps to the words that warnings use.
"""

from synsift.common.patterns import regex

_OPENING = regex(
    r"(?i)[\W_]{0,80}+(?:(?:caution|warning|attention|notice|external(?: e-?mail| sender)?)\W{1,20}+){0,4}+"
    r"(?P<sentence>(?:this (?:e-?mail|message)|you have received)[a-z\s,-]{0,50}"
    r"\b(?:outside|external)\b[a-z\s,'-]{0,60}[.!])"
)
_SENTENCE = regex(r"(?i)[a-z\s,'-]{1,200}+[.!]")
_WORD = regex(r"[a-z]{3,}")
_USUAL = regex(
    r"""(?x) address | and | any (?:thing)? | are | attach\w* | aware | before | came | care\w* | caution\w*
    | click\w* | com(?:es|ing|pany) | contact | contents? | credentials | desk | does | don | doubt | e?mails?
    | exercise | expect\w* | external | extra | follow\w* | for | from | has | have | help\w* | information
    | know\w* | links? | messages? | network | never | not | odd | open\w* | organi[sz]ation | originat\w*
    | our | outside | passwords? | phishing | please | provid\w* | receiv\w* | recogni[sz]e | repl\w* | report
    | requests? | respond\w* | safe | security | senders? | sent | service | source | sure | suspicious | take
    | that | the | this | trust\w* | unknown | unless | use | verif\w* | was | when | with | you r?"""
)
# Room for the organisation's name, and for a turn of phrase in each sentence after it.
_OTHER_WORDS = (3, 2, 1, 1)


def without_warning(text: str) -> str:
    found, end = _OPENING.match(text), 0
    for allowed in _OTHER_WORDS:
        if not found:
            break
        words = _WORD.findall(found[found.lastgroup or 0].lower())
        others = sum(not _USUAL.fullmatch(word) for word in words)
        if others > allowed or 2 * others >= len(words):
            break
        end = found.end()
        found = _SENTENCE.match(text, end)
    return text[end:].lstrip() if end else text
