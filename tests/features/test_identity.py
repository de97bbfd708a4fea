import numpy as np
import pytest

from synsift.features import Extractor
from synsift.features.facts import FACTS
from synsift.features.identity import identify
from synsift.features.identity_table import table_in, table_of
from synsift.mail import Message, parse
from synsift.mail.marks import Marks
from synsift.scoring.prior import Prior
from synsift.settings import PipelineSettings
from synsift.training import kin

SHOP = "Lantern Shop <news@mail.lanternshop.co.uk>"
OWN_LINK = '<a href="https://www.lanternshop.co.uk/track">Track</a>'


def mail(sender=SHOP, body="Hello", results="", subject="Parcel", more=""):
    above = f"Authentication-Results: mx.example.org; {results}\n" if results else ""
    return parse(
        f"{above}Received: from a by mx.example.org\nFrom: {sender}\nTo: ann@example.org\n{more}"
        f"Subject: {subject}\nContent-Type: text/html; charset=utf-8\n\n{body}\n".encode()
    )


EXAMPLES = {
    "name-in-domain": mail(),
    "name-in-mailbox": mail("Ann Lee <ann.lee@gmail.com>"),
    "text-names-domain": mail(body="Yours, Lantern Shop"),
    "links-own": mail(body=OWN_LINK),
    "reply-own": mail(more="Reply-To: help@lanternshop.co.uk\n"),
    "unsubscribe-own": mail(more="List-Unsubscribe: <https://go.lanternshop.co.uk/u>\n"),
    "proved": mail(results="dkim=pass header.d=lanternshop.co.uk"),
    "proved-government": mail("tax@revenue.gov.uk", results="spf=pass smtp.mailfrom=revenue.gov.uk"),
    "name-none": mail("news@lanternshop.com"),
    "name-unrelated": mail("Lantern Shop <a@elsewhere.co.uk>"),
    "name-claims-domain": mail('"help@lanternshop.com" <a@elsewhere.com>'),
    "name-in-picture": mail(
        "Lantern Shop <a@elsewhere.com>",
        '<a href="http://far.net"><img src="http://lanternshop.com/l.png"></a>',
    ),
    "name-unbacked": mail(body='<a href="http://far.net">Sign in</a>'),
    "look-alike": mail("Lantern Shop <news@1anternshop.com>"),
    "from-garbled": mail("Lantern Shop, <a@elsewhere.com>"),
    "from-nowhere": mail("Lantern Shop <news@lanternshop>"),
    "domain-random": mail("a@k7x2qp.com"),
    "mailbox-numbered": mail("ann20931@gmail.com"),
    "subject-has-address": mail(subject="ann@example.org, your parcel"),
    "links-elsewhere": mail(body='<a href="http://lanternshop.co.uk@far.net/">Sign in</a>'),
    "link-misleading": mail(body='<a href="http://far.net">www.bank.com</a>'),
    "link-poses-as-own": mail(body='<a href="http://far.net">https://lanternshop.co.uk/account</a>'),
    "link-numeric": mail(body='<a href="http://192.0.2.7/">Sign in</a>'),
    "reply-elsewhere": mail(more="Reply-To: a@far.net\n"),
    "reply-free": mail(more="Reply-To: lanternshop@gmail.com\n"),
    "unproved": mail(results="spf=none; dkim=none"),
    "proof-failed": mail(results="spf=fail smtp.mailfrom=lanternshop.co.uk"),
    "disowned": mail(results="dkim=pass header.d=far.net; dmarc=fail header.from=lanternshop.co.uk"),
}


@pytest.mark.parametrize("fact", FACTS)
def test_each_fact_is_found_where_it_holds_and_has_a_sentence(fact):
    identity = identify(EXAMPLES[fact])
    assert fact in identity.facts
    assert identity.sentence(fact).endswith(".")
    assert (
        fact
        not in identify(mail("Somebody <else@elsewhere.com>" if fact == "name-in-domain" else SHOP)).facts
    )


@pytest.mark.parametrize(
    "host",
    ["lanternshop.co.uk.far.net", "xn--lnternshop-zqi.com", "lantemshop.com", "lanternshpo.com", "gmail.com"],
)
def test_no_domain_but_its_own_agrees_with_a_name(host):
    assert "name-in-domain" not in identify(mail(f"Lantern Shop <news@{host}>")).facts


@pytest.mark.parametrize(
    ("sender", "body"),
    [
        ("Möllner GmbH <info@moellner.de>", ""),
        ("Jo Q Marlow <jo@jomarlow.com>", ""),
        ("Jo Marlow <jo@jmarlow.com>", ""),
        ("Marlow's Bakery <jo@marlowbakery.com>", ""),
        ("Lantern <news@e-lantern.com>", "https://lantern.com/"),
        ("Jo &lt;jo@lantern.com&gt;", ""),
        ("=?utf-8?q?We_=3C3_Lanterns?= <news@lantern.com>", ""),
        ('"wei.li" <wei.li@lantern.com>', ""),
        ('"wei.li@lantern.com" <wli@lantern.com>', ""),
        ("Jo <jo@knightsbridge.com>", ""),
        ("Cron <root@box.localdomain>", ""),
        ("Backup <root@nas.lan>", "http://192.168.1.20/status"),
    ],
)
def test_honest_senders_get_no_serious_blame(sender, body):
    facts = identify(mail(sender, body)).facts.keys() - {"name-unbacked"}
    assert [fact for fact in facts if FACTS[fact].weight > 0.5] == []


@pytest.mark.parametrize("sender", ["o'neil@lantern.com", "Jo <o'neil@lantern.com>", "'o'neil@lantern.com'"])
def test_an_apostrophe_belongs_to_the_mailbox(sender):
    assert identify(mail(sender)).address == "o'neil@lantern.com"


def test_the_same_label_under_another_suffix_is_its_own_only_for_a_proved_sender():
    body = "https://lanternshop.top/"
    assert "links-elsewhere" in identify(mail(body=body)).facts
    assert "links-own" in identify(mail(body=body, results="dkim=pass header.d=lanternshop.co.uk")).facts


def test_a_mailbox_at_a_free_provider_earns_nothing_of_its_domain():
    message = mail("Gmail <a@gmail.com>", "Gmail https://gmail.com/", "dmarc=pass header.from=gmail.com")
    assert all(FACTS[fact].weight >= 0 for fact in identify(message).facts)


@pytest.mark.parametrize(
    "sender", ["<", "@", '"', "a@", "<@>", "a@xn--", "{name} <{0}@[>", "é" * 3000, "a@.."]
)
def test_any_sender_can_be_described(sender):
    identity = identify(mail(sender, '<a href="http://xn--/">http://a.b</a> http://[ http://.'))
    assert all(map(identity.sentence, identity.facts))


def test_the_table_survives_counting():
    messages = [*EXAMPLES.values(), Message(), Message.from_text("hello")]
    assert (table_in(Extractor(PipelineSettings()).count(messages).matrix()) == table_of(messages)).all()


def test_the_link_in_a_sites_banner_is_not_the_senders():
    banner = "Learn why this matters: https://far.net/why"
    extractor = Extractor(PipelineSettings(), marks=Marks(banners=(banner,)))
    plain, marked = extractor.identities([mail(), mail(body=f"<p>{banner}</p>Hello")])
    assert (plain == marked).all()


def shops(count):
    return [mail(f"Shop{'s' * n} <a@shop{'s' * n}.com>", f"https://shop{'s' * n}.com/") for n in range(count)]


def standing(message, ham=(), spam=()):
    spam = [*spam, *[EXAMPLES["from-nowhere"]] * 20]
    prior = Prior.taught(table_of([*ham, *spam]), np.arange(len(ham) + len(spam)) >= len(ham))
    found = prior.standing(table_of([message]))
    return [float(part[0]) for part in (found.margins, found.leeway, found.suspect_route_share)]


def test_credit_is_bounded():
    good = mail(body=f"Lantern Shop {OWN_LINK}")
    best = mail(body=f"Lantern Shop {OWN_LINK}", results="dkim=pass header.d=lanternshop.co.uk")
    assert standing(best)[0] == standing(good)[0] == pytest.approx(-0.28)


def test_a_sender_of_nothing_but_spam_loses_its_credit_but_not_to_a_forger():
    proved = mail(body=OWN_LINK, results="dkim=pass header.d=lanternshop.co.uk")
    assert standing(proved, spam=[proved]) == [0, 0, 1]
    assert standing(proved, ham=[mail()], spam=[proved])[0] < 0
    assert standing(proved, spam=[mail(body=OWN_LINK)]) == standing(proved)


def test_leeway_is_for_coherent_mail_until_its_kind_is_taught_as_ham_or_is_most_of_the_spam():
    shop = mail(body=OWN_LINK)
    assert standing(shop)[1] > 10
    assert standing(EXAMPLES["name-unbacked"])[1] == 3
    assert standing(EXAMPLES["name-unbacked"], ham=shops(30))[1] < 0.5
    assert standing(mail(body="http://far.net/", results="spf=fail"))[1] == 0
    assert 0.5 < standing(shop, ham=shops(30))[1] < 1 and standing(shop, ham=shops(200))[1] < 0.1
    assert standing(shop, spam=shops(60)) == [0, 0, 1]


def test_credit_is_halved_where_many_coherent_senders_are_known_and_as_many_send_spam():
    shop, known, others = mail(body=f"Lantern Shop {OWN_LINK}"), shops(200), [EXAMPLES["from-nowhere"]] * 400
    full = standing(shop)[0]
    assert standing(shop, known[:100], known[100:] + others)[0] == pytest.approx(full / 2, rel=0.1)
    assert standing(shop, known[:100], known[180:] + others)[0] == full
    assert standing(shop, known[:2], known[100:] + others)[0] == pytest.approx(full, rel=0.01)


@pytest.mark.parametrize("sender", ["The Guild of Lantern Makers <a@glm.org>", "Bay Oak Inn <a@boi.com>"])
def test_initials_name_a_domain(sender):
    assert "name-in-domain" in identify(mail(sender)).facts


def test_a_sender_or_campaign_is_one_group_unless_it_is_much_of_its_class():
    related = [
        mail("a@one.com", subject="Invoice 1"),
        mail("b@news.one.com", subject="Offer"),
        mail("c@gmail.com", subject="Invoice 22"),
    ]
    others = [mail(f"{'d' * n}@gmail.com", subject="e" * n) for n in range(1, 30)]
    dominant = [mail("boss@two.com", subject="f" * n) for n in range(1, 9)]
    groups = kin(table_of(related + others + dominant), np.zeros(40, bool))
    assert groups.tolist() == [0, 0, 0, *range(3, 40)]
