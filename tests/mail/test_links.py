"""Links as a browser follows them, through gateways' wrappers and their imitations."""

import base64
from urllib.parse import quote

import pytest

from support.mime import part
from synsift.mail import parse
from synsift.mail.links import MAX_LINKS

LINK = "https://bank.test/log-in?a=1&b=x_y#top"
QUOTED = quote(LINK, safe="")
ENCODED = base64.urlsafe_b64encode(LINK.encode()).decode()
SAFE_LINKS = "https://eur01.safelinks.protection.outlook.com/"
DEFENDED = "https://urldefense.com/v3/__https://bank.test/log-in?a=1&b=x_y*top__;Iw!!Ab!cd-e$"


def linked(link, text="go"):
    return parse(part(f'<a href="{link}">{text}</a>', "text/html"))


@pytest.mark.parametrize(
    "wrapped",
    [
        f"{SAFE_LINKS}?url={QUOTED}&data=05%7C01&reserved=0",
        f"https://urldefense.proofpoint.com/v1/url?u={QUOTED}&k=a",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__bank.test_log-2Din-3Fa-3D1-26b-3Dx-5Fy-23top&e=",
        DEFENDED,
        "https://urldefense.com/v3/__https:/bank.test/log-in?a=1&b=x_**Bop__;eSN0!!Ab!cd$",
        f"https://linkprotect.cudasvc.com/url?a={QUOTED}&c=E,1,a&typo=1",
        f"https://secure-web.cisco.com/1abc-d/{QUOTED}",
        f"https://eu-west-1.protection.sophos.com?d=bank.test&u={ENCODED}&i=a",
        f"https://smex-ctp.trendmicro.com:443/wis/clicktime/v1/query?url={QUOTED}&umid=a",
        f"https://protect.checkpoint.com/v2/___{LINK}___.YzJ1",
        f"{SAFE_LINKS}?url={quote(DEFENDED, safe='')}&data=1",
    ],
)
def test_a_gateways_rewriting_changes_nothing(wrapped):
    assert linked(wrapped, wrapped) == linked(LINK, LINK)
    assert parse(part(f"See <{wrapped}> or {wrapped}.")) == parse(part(f"See <{LINK}> or {LINK}."))


@pytest.mark.parametrize(
    "wrapper",
    [
        "https://thief.test/?url={}",
        "https://eur01.safelinks.protection.outlook.com.thief.test/?url={}",
        "https://eur01.safelinks.protection.outlook.com@thief.test/?url={}",
        "https://eur01.safelinks.protection.outlook.com:443@thief.test/?url={}",
        "https://thief.test/eur01.safelinks.protection.outlook.com/?url={}",
        SAFE_LINKS + "?url={}&url=https%3A%2F%2Fthief.test",
        SAFE_LINKS + "?x={}&url=thief.test",
    ],
)
def test_an_imitation_of_a_wrapper_stays_and_its_destination_is_listed_beside_it(wrapper):
    link = wrapper.format(QUOTED)
    message = linked(link)
    assert message.links == [link, LINK]
    assert message.anchors == [(link, "go")]


def test_a_wrapper_inside_another_link_stays_in_the_text():
    link = f"https://thief.test/{SAFE_LINKS}?url={QUOTED}"
    assert parse(part(link)).links[0].startswith("https://thief.test/")


def test_characters_that_url_defense_lists_apart_decide_the_host():
    link = "https://urldefense.com/v3/__https://bank.test*thief.test/__;QA!!a!b$"
    assert linked(link).links == ["https://bank.test@thief.test/"]


@pytest.mark.parametrize(
    ("link", "destination"),
    [(f"https://a.test/r/{ENCODED}", LINK), ("https://a.test/s/x?domain=bank.test", "https://bank.test")],
)
def test_other_ways_to_name_a_destination(link, destination):
    assert linked(link).links == [link, destination]


@pytest.mark.parametrize(
    "spelling",
    [
        "http://&#97.test/b?c&copy=1",
        " ht\ntp://a.t\test/b?c&amp;copy=1",
        "http:\\\\a.test\\b?c&copy=1",
        "http:a&period;test/b?c&copy=1",
    ],
)
def test_a_link_is_spelt_as_a_browser_follows_it(spelling):
    assert linked(spelling).links == ["http://a.test/b?c&copy=1"]


def test_a_long_user_name_does_not_cut_off_the_host():
    message = linked(f"https://bank.test:{'0' * 400}@thief.test/a")
    assert message.links[0] == message.anchors[0].link
    assert message.links[0].endswith("@thief.test/a")


def test_a_wrapper_that_could_end_at_two_places_stays():
    link = "https://urldefense.com/v3/__https://thief.test__;@bank.test/__;!!a!b$"
    assert linked(link).anchors == [(link, "go")]


def test_many_links_to_one_host_do_not_crowd_out_another():
    links = parse(part(" ".join(f"http://a.test/{n}" for n in range(500)) + " http://b.test/")).links
    assert len(links) == MAX_LINKS
    assert "http://b.test/" in links
