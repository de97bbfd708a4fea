"""Spells out or removes informal writing: emoji, emoticons, contractions, acronyms, slang and interjections.

The word tables are English. They leave out whatever is also an ordinary word, such as "its" or "ill".
"""

import re
from collections.abc import Callable
from functools import partial

from synsift.settings.preprocessing import PreprocessingSettings


def _table(entries: str) -> dict[str, str]:
    """From "spelling spelling = meaning; ..." to the meaning of each spelling."""
    pairs = (entry.split("=") for entry in entries.split(";"))
    return {spelling: meaning.strip() for spellings, meaning in pairs for spelling in spellings.split()}


_SUBJECTS = "i you he she it we they that there here who what where when why how".split()  # noqa: SIM905
_AUXILIARIES = "is are was were do does did has have had could should would might must need ought".split()  # noqa: SIM905
_CLITICS = {"'s": "is", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would"}
CONTRACTIONS = (
    {subject + clitic: f"{subject} {verb}" for subject in _SUBJECTS for clitic, verb in _CLITICS.items()}
    | {f"{verb}n{mark}t": f"{verb} not" for verb in _AUXILIARIES for mark in ("'", "")}
    | {f"{verb}'ve": f"{verb} have" for verb in ("could", "should", "would", "might", "must")}
    | _table("""
        i'm = i am; can't cannot = can not; won't = will not; shan't = shall not; ain't = is not;
        let's = let us; y'all = you all; ma'am = madam; c'mon = come on; youre = you are; theyre = they are;
        thats = that is; whats = what is; ive = i have; youll = you will
    """)
)

ACRONYMS = _table("""
    afaik = as far as i know; afk = away from keyboard; aka a.k.a = also known as; approx = approximately;
    asap a.s.a.p = as soon as possible; attn = attention; brb = be right back; btw = by the way;
    ceo = chief executive officer; cfo = chief financial officer; diy = do it yourself;
    dob = date of birth; e.g = for example; eod = end of day; eta = estimated time of arrival;
    faq faqs = frequently asked questions; fwiw = for what it is worth; fyi = for your information;
    hth = hope that helps; i.e = that is; idk = i do not know; iirc = if i remember correctly;
    imho = in my humble opinion; imo = in my opinion; irl = in real life; jk = just kidding;
    lmao lol rofl = laughing; lmk = let me know; mlm = multilevel marketing; n/a = not applicable;
    nvm = never mind; omg = oh my god; ooo = out of office; otoh = on the other hand;
    otp = one time password; roi = return on investment; rsvp = please reply;
    seo = search engine optimization;
    ssn = social security number; tba = to be announced; tbd = to be decided; tbh = to be honest;
    tia = thanks in advance; ttyl = talk to you later; vip = very important person; wfh = working from home;
    wrt = with respect to; ymmv = your mileage may vary
""")

SLANG = _table("""
    2day = today; 2moro 2morrow tmrw = tomorrow; 2nite tonite = tonight; 4ever = forever; 4u = for you;
    abt = about; acct = account; b4 = before; bday = birthday; bcoz bcuz coz cuz b/c = because;
    bf = boyfriend; gf = girlfriend; bro bruh = brother; sis = sister; bucks = dollars; quid = pounds;
    cya = see you; dat = that; dunno = do not know; fav fave = favorite; gimme = give me; lemme = let me;
    gonna = going to; gotta = got to; wanna = want to; kinda = kind of; sorta = sort of; outta = out of;
    gr8 = great; gud = good; l8r = later; luv = love; m8 = mate; meds = medicines; msg = message;
    msgs = messages; nite = night; nope nah = no; yep yup yeah = yes; pic = picture; pics pix = pictures;
    pls plz plzz = please; ppl = people; prolly = probably; rly = really; sry = sorry; tho = though;
    thru = through; thx thnx thanx = thanks; txt = text; u = you; ur = your; vid = video; vids = videos;
    w/o = without; w8 = wait; wat wut = what; wif = with; wk = week; wkly = weekly; xmas = christmas
""")

EMOTICONS = {
    face: name
    for name, faces in {
        "smile": ":) :-) :] =) (: :o) ^_^ ^^",
        "laugh": ":D :-D =D xD XD",
        "wink": ";) ;-) ;D",
        "sad": ":( :-( :[ =(",
        "cry": ":'( T_T ;_;",
        "tease": ":P :-P :p :-p ;P ;p",
        "surprise": ":O :-O :o o_O O_o",
        "doubt": ":/ :-/ :| :-| -_-",
        "kiss": ":* :-*",
        "anger": ">:( >:-(",
        "love": "<3",
    }.items()
    for face in faces.split()
}

# A face stands alone, or follows a word that it cannot be part of: not the ":/" of "http://", or "1<3".
_EMOTICON = re.compile(
    rf"(?:(?<!\S)|(?<=[a-zA-Z.!?])(?=[:;]))({'|'.join(map(re.escape, EMOTICONS))})\){{0,5}}(?![^\s.,!?])"
)
# Addresses and file names are single tokens, so that the "u" of "example.org/u" is left alone.
_TOKEN = re.compile(r"\w+(?:['’./@-]\w+)*")
_INTERJECTION = re.compile(
    r"a+h+a*|a+r+g+h+|aw+|o+h+|u+h+(?:-huh|-oh)?|u+m+|u+g+h+|h+m+|m{3,}|e+h+|erm|e+ww+|w+o+w+|who+a+|wo+ho+|"
    r"(?:ha|he){2,}h?|hah|heh|he+y+|huh|o{2,}ps|whoops|ouch|phew|ya+y+|yikes|yuck|gosh|gee|geez|alas|duh|meh|"
    r"hooray|hurray|psst|sh{2,}",
    re.IGNORECASE,
)
# Keycaps begin in ASCII. Runs are bounded, because the library's time grows steeply with a chain of joiners.
_MAYBE_EMOJI = re.compile(r"[#*0-9]?[©®\u2000-\u3299\ufe0f\U0001f000-\U000e007f]{1,32}")
_NAME_BREAKS = re.compile(r"[\W_]+")


def rewriters(settings: PreprocessingSettings) -> list[Callable[[str], str]]:
    steps: list[Callable[[str], str]] = []
    if settings.emoticons != "keep":
        named = settings.emoticons == "name"
        steps.append(partial(_EMOTICON.sub, lambda face: f" {EMOTICONS[face[1]]} " if named else " "))
    if settings.emoji != "keep":
        steps.append(_emoji_rewriter(named=settings.emoji == "name"))
    tables = ((CONTRACTIONS, settings.contractions), (ACRONYMS, settings.acronyms), (SLANG, settings.slang))
    meanings = {spelling: meaning for table, on in tables if on for spelling, meaning in table.items()}

    def spell_out(token: re.Match[str]) -> str:
        word = token[0]
        if settings.interjections and _INTERJECTION.fullmatch(word):
            return ""
        return meanings.get(word.lower().replace("’", "'"), word)

    if meanings or settings.interjections:
        steps.append(partial(_TOKEN.sub, spell_out))
    return steps


def _emoji_rewriter(named: bool) -> Callable[[str], str]:
    from emoji import replace_emoji

    def replacement(_: str, facts: dict[str, str]) -> str:
        return _NAME_BREAKS.sub(" ", facts["en"]) if named else " "

    return partial(_MAYBE_EMOJI.sub, lambda run: replace_emoji(run[0], replacement))
