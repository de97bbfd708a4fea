from pathlib import Path

from publicsuffixlist import PSLFILE, PublicSuffixList

from synsift.mail.sites import site_of, suffixes_for


def test_the_rules_of_a_top_level_domain_answer_as_the_whole_list_does():
    whole = PublicSuffixList(accept_unknown=False, accept_encoded_idn=False)
    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line and not line.startswith("//")]
    for host in [*rules, *(f"a.b.{rule}" for rule in rules), "", ".", "a.nowhere", "A.CO.UK."]:
        assert suffixes_for(host).privatesuffix(host) == whole.privatesuffix(host), host
        assert suffixes_for(host).publicsuffix(host) == whole.publicsuffix(host), host


def test_made_up_domains_share_one_list():
    assert suffixes_for("a.made-up") is suffixes_for("b.also-made-up")
    assert site_of("mx.example.co.uk") == "example.co.uk"
