"""Parses robots.txt by RFC 9309. Each rule keeps its line, so that a rejection can quote it."""

import re
from typing import NamedTuple

from ..model.urls import get_request_target, normalize_escapes

# RFC 9309 requires a crawler to parse at least this much.
MAX_ROBOTS_BYTES = 500 * 1024
MAX_CRAWL_DELAY = 3600.0

_LINE_END = re.compile(r"\r\n|\r|\n")
# The colon is optional, as for the large search engines, because the intent is unambiguous.
_DIRECTIVE = re.compile(
    r"[ \t]*(user[- ]?agent|allow|dis+al+ow|crawl[- ]?delay|site-?map)(?:[ \t]*:|[ \t])(.*)", re.I
)
# An editor may repeat or re-encode the byte-order mark, and a page template may add HTML tags.
_BYTE_ORDER_MARKS = re.compile(r"\A(?:\ufeff|\xef\xbb\xbf)+")
_LEADING_TAGS = re.compile(r"\A(?:[ \t]*<[^<>]*>)+")
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[\w-]*")
_NUMBER = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")
# RFC 9309 treats these escapes as equal to their characters. Canonical URLs distinguish them.
_RESERVED_ESCAPE = re.compile(r"%(?:2[1467-9A-C]|3[ABDF]|40)")


class RobotsRule(NamedTuple):
    length: int
    allows: bool
    # The text between the wildcards.
    literals: list[str]
    # The path ends with `$`.
    is_anchored: bool
    line: str

    def matches_target(self, target: str) -> bool:
        """Takes the leftmost occurrence of each literal, which is exact and never backtracks."""
        first_literal, *other_literals = self.literals
        if not target.startswith(first_literal):
            return False
        offset = len(first_literal)
        for literal in other_literals:
            offset = target.find(literal, offset)
            if offset < 0:
                return False
            offset += len(literal)
        if not self.is_anchored:
            return True
        return target.endswith(other_literals[-1]) if other_literals else offset == len(target)


class _GroupParser:
    """Parses the groups for `token` and `*`. Only Allow and Disallow end a list of agents."""

    def __init__(self, text: str, token: str) -> None:
        self.sitemaps: list[str] = []
        self.rules_by_agent: dict[str, list[RobotsRule]] = {}
        self.delays_by_agent: dict[str, float] = {}
        self._token = token
        self._agents: set[str] = set()
        # A Crawl-delay applies to the agents named since the previous one.
        self._delay_agents: set[str] = set()
        self._has_rules = self._has_delay = False
        lines = _LINE_END.split(_BYTE_ORDER_MARKS.sub("", text))
        for line_number, line in enumerate(lines, start=1):
            self._parse_line(line_number, line)

    def _parse_line(self, line_number: int, line: str) -> None:
        if self._has_delay and "*" in self._delay_agents and not line.strip():
            # Deviates from RFC 9309, by which a following Disallow for one bot would apply to all.
            self._has_rules = True
        line = _LEADING_TAGS.sub("", line.partition("#")[0])
        directive = _DIRECTIVE.match(line)
        if not directive:
            return
        # The first letter identifies the directive, whatever its spelling.
        initial = directive[1][0].lower()
        value = directive[2].strip()
        if initial == "u":
            self._add_agents(value)
        elif initial == "s":
            self.sitemaps.append(value)
        elif initial == "c":
            self._has_delay = True
            if _NUMBER.fullmatch(value):
                self.delays_by_agent.update(dict.fromkeys(self._delay_agents, float(value)))
        else:
            self._has_rules = True
            for agent in self._agents if value else ():
                quoted_line = f"robots.txt line {line_number}: {line.strip()[:300]}"
                rule = _create_rule(value, quoted_line, allows=initial == "a")
                self.rules_by_agent[agent].append(rule)

    def _add_agents(self, names: str) -> None:
        if self._has_rules:
            self._agents = set()
        if self._has_rules or self._has_delay:
            self._delay_agents = set()
        self._has_rules = self._has_delay = False
        tokens = {_PRODUCT_TOKEN.findall(name.strip())[0].lower() for name in names.split(",")}
        for agent in tokens & {self._token, "*"}:
            self._agents.add(agent)
            self._delay_agents.add(agent)
            self.rules_by_agent.setdefault(agent, [])


class RobotsTxt:
    """The part of one robots.txt that applies to one product token."""

    def __init__(self, text: str, token: str) -> None:
        token = token.lower()
        parser = _GroupParser(text, token)
        agent = token if token in parser.rules_by_agent else "*"
        self.sitemaps = parser.sitemaps
        self.crawl_delay = min(parser.delays_by_agent.get(agent, 0.0), MAX_CRAWL_DELAY)
        # The longest rule has precedence, and Allow wins a tie.
        rules = parser.rules_by_agent.get(agent, [])
        self._rules = sorted(rules, key=lambda rule: (rule.length, rule.allows), reverse=True)
        self._rule_prefixes = tuple(rule.literals[0] for rule in self._rules)

    def find_matching_rule(self, url: str) -> RobotsRule | None:
        """Returns the matching rule with the highest precedence."""
        target = _decode_reserved_escapes(get_request_target(url))
        if target == "/robots.txt" or not target.startswith(self._rule_prefixes):
            return None
        return next((rule for rule in self._rules if rule.matches_target(target)), None)


def _create_rule(path: str, line: str, *, allows: bool) -> RobotsRule:
    path = normalize_escapes(path)
    literals = [_decode_reserved_escapes(part) for part in path.removesuffix("$").split("*")]
    return RobotsRule(len(path), allows, literals, path.endswith("$"), line)


def _decode_reserved_escapes(text: str) -> str:
    return _RESERVED_ESCAPE.sub(lambda escape: chr(int(escape[0][1:], 16)), text)
