"""Whether a judged message is turned away, for every protocol that can do so."""

from synsift.mail.verdict import BY_USERS, Verdict
from synsift.server.failures import Failed, Failure
from synsift.settings.proxy import ProxySettings


def refusal(verdict: Verdict, settings: ProxySettings) -> Failed | None:
    if verdict.reason in BY_USERS:
        return None
    if verdict.label == "spam" and 0 < settings.reject_score <= verdict.score:
        return Failed(Failure.REJECTED_AS_SPAM)
    return None
