"""What a mail folder is for, going by its name as servers and mail programs spell it."""

import binascii
import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

Role = Literal["inbox", "archive", "not_junk", "junk", "trash", "sent", "drafts"]

_NAMES: dict[Role, str] = {
    "inbox": "inbox, posteingang, boîte de réception, bandeja de entrada, recibidos, posta in arrivo, "
    "caixa de entrada, postvak in, inkorg, inkorgen, indbakke, innboks, saapuneet, odebrane, doručená pošta, "
    "gelen kutusu, входящие, 收件箱, 收件匣, 受信トレイ, 받은편지함",
    "archive": "archive, archives, archived, archiv, archivo, archivados, archivio, arquivo, arquivo morto, "
    "archief, arkiv, arkisto, archiwum, archívum, arşiv, архив, архів, 归档, 存档, 封存, アーカイブ, 보관함",
    "not_junk": "ham, legit, legitimate",
    "junk": "junk, junk e-mail, junk mail, spam, spam mail, spam box, caught spam, bulk mail, rämpspost, "
    "šlamštas, neželena pošta, нежелательные, spamverdacht, unerwünscht, "
    "unerwünschte e-mail, indésirable, indésirables, courrier indésirable, éléments indésirables, pourriel, "
    "pourriels, correo no deseado, no deseado, no deseados, correo basura, correu brossa, indesiderata, "
    "posta indesiderata, lixo eletrônico, lixo electrónico, e-mail de lixo, indesejado, correio não "
    "solicitado, ongewenst, ongewenste e-mail, ongewenste berichten, ongewenste reclame, skräp, skräppost, "
    "uønsket, uønsket mail, uønsket post, uønsket e-post, søppelpost, roskaposti, niechciane, "
    "wiadomości-śmieci, nevyžádaná, nevyžádaná pošta, nevyžiadaná pošta, levélszemét, kéretlen, "
    "e-mail nedorit, neželjena pošta, gereksiz, gereksiz e-posta, istenmeyen, önemsiz, thư rác, спам, "
    "нежелательная почта, небажана пошта, ανεπιθύμητα, ανεπιθύμητη αλληλογραφία, דואר זבל, "
    "البريد العشوائي, البريد غير الهام, อีเมลขยะ, 垃圾邮件, 垃圾郵件, 迷惑メール, 스팸, 스팸함, "
    "스팸메일함, 스팸편지함, 정크 메일",
    "trash": "trash, bin, recycle bin, wastebasket, deleted, deleted items, deleted messages, expunged, "
    "recoverable items, rubbish, papirkurven, prügikast, šiukšlinė, smeće, mensagens apagadas, "
    "papierkorb, gelöscht, gelöschte elemente, gelöschte objekte, gelöschte nachrichten, corbeille, "
    "éléments supprimés, messages supprimés, papelera, eliminados, elementos eliminados, paperera, cestino, "
    "posta eliminata, lixo, lixeira, reciclagem, itens excluídos, itens eliminados, prullenbak, prullenmand, "
    "verwijderde items, papperskorg, papperskorgen, borttaget, borttagna objekt, papirkurv, slettet post, "
    "slettede elementer, roskakori, poistetut, kosz, elementy usunięte, koš, odstraněná pošta, kuka, "
    "törölt elemek, coș de gunoi, elemente șterse, çöp, çöp kutusu, silinmiş öğeler, sampah, thùng rác, "
    "корзина, удаленные, кошик, видалені, кошче, κάδος απορριμμάτων, διαγραμμένα, אשפה, פריטים שנמחקו, "
    "المهملات, سلة المهملات, العناصر المحذوفة, ถังขยะ, 已删除, 已删除邮件, 废纸篓, 垃圾箱, 垃圾桶, "
    "刪除的郵件, ゴミ箱, ごみ箱, 削除済みアイテム, 휴지통, 지운 편지함",
    "sent": "sent, sent items, sent messages, sent mail, gesendet, gesendete elemente, gesendete objekte, "
    "envoyés, éléments envoyés, messages envoyés, enviado, enviados, enviadas, elementos enviados, "
    "itens enviados, e-mails enviados, inviata, inviati, posta inviata, verzonden, verzonden items, "
    "verzonden berichten, skickat, sendt, sendt post, sendte elementer, lähetetyt, wysłane, "
    "elementy wysłane, odeslané, odeslaná pošta, elküldött elemek, trimise, gönderilmiş öğeler, "
    "gönderilmiş postalar, отправленные, надіслані, απεσταλμένα, 已发送, 已发送邮件, 寄件備份, 送信済み, "
    "送信済みアイテム, 送信済みトレイ, 送信済みメール, 보낸편지함",
    "drafts": "draft, drafts, templates, outbox, unsent messages, entwurf, entwürfe, postausgang, brouillon, "
    "brouillons, borrador, borradores, bozze, rascunho, rascunhos, concepten, utkast, kladder, luonnokset, "
    "robocze, kopie robocze, wersje robocze, koncepty, piszkozatok, ciorne, taslaklar, черновики, чернетки, "
    "πρόχειρα, 草稿, 草稿箱, 下書き, 임시보관함",
}
_JUNK_WORD = re.compile(r"(?:\b|learn|is)(?:spam|junk)\b|^(?:bulk|quarantine)$")
_NOT_JUNK_WORD = re.compile(r"(?:\b|learn)(?:(?:not?|non|kein) ?(?:spam|junk)|ham)\b")
# A longer name that mentions spam is about something else, as Gmail's "All mail Including Spam and Trash" is.
_MOST_WORDS = 3
_SHIFTED = re.compile(r"&([A-Za-z0-9+,]*)-")


def readable(name: str) -> str:
    """A name out of IMAP's modified UTF-7 (RFC 3501, 5.1.3), which servers also use on disk."""

    def unshifted(run: re.Match[str]) -> str:
        try:
            return binascii.a2b_base64(run[1].replace(",", "/") + "==").decode("utf-16-be") or "&"
        except ValueError:
            return run[0]

    return _SHIFTED.sub(unshifted, name)


def standard_role(name: str) -> Role | None:
    """That of a folder or label which a server or mail program would itself call so."""
    return _roles_by_name().get("".join(_words(name)))


def role_of(names: Iterable[str]) -> Role | None:
    """That of the folder to which these names lead. Dots part levels, as in ".INBOX.Junk" and "Trash.sbd"."""
    roles = [role for name in names for level in name.split(".") if (role := _level_role(level))]
    if "trash" in roles:
        return "trash"
    # Some servers put every folder below the inbox, and what is archived keeps the name that it had.
    telling = [role for role in roles if role not in ("inbox", "archive")]
    if telling:
        return telling[-1]
    return "archive" if "archive" in roles else "inbox" if roles else None


@functools.lru_cache(maxsize=4096)
def _level_role(name: str) -> Role | None:
    if role := standard_role(name):
        return role
    if len(words := _words(name)) > _MOST_WORDS:
        return None
    text = " ".join(words)
    return "not_junk" if _NOT_JUNK_WORD.search(text) else "junk" if _JUNK_WORD.search(text) else None


def _words(name: str) -> list[str]:
    """Without case, accents or numbers: macOS takes accents apart, and Thunderbird makes "Junk-1"."""
    letters = unicodedata.normalize("NFKD", readable(name).casefold())
    return re.findall(r"[^\W\d_]+", "".join(c for c in letters if not unicodedata.combining(c)))


@functools.cache
def _roles_by_name() -> dict[str, Role]:
    return {"".join(_words(name)): role for role, names in _NAMES.items() for name in names.split(",")}
