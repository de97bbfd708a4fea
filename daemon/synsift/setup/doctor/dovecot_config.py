"""A local Dovecot's configuration, 2.3's or 2.4's, in the terms that both share."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from synsift.common.errors import SynsiftError
from synsift.setup.doctor.programs import complaint, installed, run

_Blocks = dict[tuple[str, ...], dict[str, str]]


class Rule(NamedTuple):
    """A script that runs when a user moves a message into a folder (spam), or out of it (ham)."""

    label: Literal["ham", "spam"]
    folder: str
    script: Path
    causes: str


@dataclass(frozen=True)
class Dovecot:
    file: Path
    blocks: _Blocks
    """What differs from the defaults, by the heads of the blocks that it stands in."""

    def value(self, name: str, protocol: str = "imap") -> str:
        return run("doveconf", "-f", f"protocol={protocol}", "-h", name).stdout.strip()

    def words(self, name: str, protocol: str = "imap") -> list[str]:
        """The items of a list, which 2.4 shows as a block."""
        shown = run("doveconf", "-f", f"protocol={protocol}", name).stdout
        blocks = parse_blocks(shown)
        items = [item for item, state in blocks.get((name,), {}).items() if state == "yes"]
        return items or re.findall(r'[^\s,"]+', blocks[()].get(name, ""))

    def sieve_value(self, name: str) -> str:
        """2.3 keeps these in a block."""
        return self.blocks.get(("plugin",), self.blocks[()]).get(name, "")

    @property
    def rules(self) -> list[Rule]:
        rules, plugin = [], self.blocks.get(("plugin",), {})
        for key, script in plugin.items():
            found = re.fullmatch(r"(imapsieve_mailbox(\d+)_)(?:before|after)", key)
            # Dovecot stops at the first number that is missing.
            if found and all(f"imapsieve_mailbox{n}_name" in plugin for n in range(1, int(found[2]) + 1)):
                name, source, causes = (plugin.get(found[1] + k, "") for k in ("name", "from", "causes"))
                rules.append(Rule("ham" if source else "spam", source or name, _path(script), causes))
        for heads, values in self.blocks.items():
            if len(heads) > 1 and heads[-1].startswith("sieve_script ") and "path" in values:
                kind, _, folder = heads[-2].partition(" ")
                causes = values.get("cause") or " ".join(self.blocks.get((*heads, "cause"), ["none"]))
                if kind in ("mailbox", "imapsieve_from"):
                    label: Literal["ham", "spam"] = "spam" if kind == "mailbox" else "ham"
                    rules.append(Rule(label, folder.strip('"'), Path(values["path"]), causes))
        return rules

    @property
    def delivery_scripts(self) -> list[Path]:
        """The site's own, which run for every user."""
        named = [
            script
            for key, script in self.blocks.get(("plugin",), {}).items()
            if re.fullmatch(r"sieve_(?:before\d*|after\d*|default)", key)
        ]
        named += [
            values["path"]
            for heads, values in self.blocks.items()
            if len(heads) == 1 and values.get("type") in ("before", "after", "default") and "path" in values
        ]
        return [
            script
            for path in map(_path, named)
            for script in (sorted(path.glob("*.sieve")) if path.is_dir() else [path])
        ]

    def mail_id(self, kind: Literal["uid", "gid"]) -> str:
        """Whom mail processes run as, if that is the same for all users."""
        for heads, values in self.blocks.items():
            if heads and heads[0].startswith("userdb"):
                fields = " ".join(f"{key}={value}" for key, value in values.items())
                if found := re.search(rf"(?<!\w){kind}(?::default)?=([\w.-]+)", fields):
                    return found[1]
        return self.blocks[()].get(f"mail_{kind}", "")


def read_dovecot() -> Dovecot | None:
    """None where Dovecot is absent or not set up. $CONFIG_FILE names another instance."""
    if not installed("doveconf"):
        return None
    done = run("doveconf", "-n")
    if done.returncode and not re.search(r"open\(.*\) failed: No such file", done.stderr):
        raise SynsiftError(f"Dovecot's configuration cannot be read: {complaint(done)}.")
    file = re.match(r"# .*?: (.+)", done.stdout)
    return Dovecot(Path(file[1]), parse_blocks(done.stdout)) if file and not done.returncode else None


def parse_blocks(text: str) -> _Blocks:
    blocks: _Blocks = defaultdict(dict, {(): {}})
    heads: list[str] = []
    for line in map(str.strip, text.splitlines()):
        if found := re.fullmatch(r"([^\s#]+) = ?(.*)", line):
            blocks[tuple(heads)][found[1].removeprefix("sieve_script_")] = found[2]
        elif line.endswith("{"):
            heads.append(line[:-1].strip())
        elif line == "}":
            heads.pop()
    return dict(blocks)


def _path(location: str) -> Path:
    return Path(location.removeprefix("file:").partition(";")[0])
