from synsift.setup.doctor import checks


def findings(home, state="fault", overrides=None):
    """What each check found in that state."""
    found = {}
    for name, finding in checks.examine(home, overrides or {}, quick=True):
        if finding.state == state:
            found[name] = f"{found.get(name, '')}{finding.text}\n"
    return found


def remedy(text):
    return text.rpartition("`")[0].rpartition("`")[2]
