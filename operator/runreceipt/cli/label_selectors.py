"""Label selectors in the syntax of kubectl's `-l`."""

import re

from runreceipt.model.policy import Expression, Selector
from runreceipt.rules.settings import policies

_TERM = re.compile(
    r"!\s*(?P<absent>[\w./-]+)"
    r"|(?P<key>[\w./-]+)(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?",
    re.ASCII | re.IGNORECASE,
)
LONGEST = 2000


def _expression(text: str) -> Expression:
    term = _TERM.fullmatch(text.strip())
    if term is None:
        forms = "team=news, team!=news, 'team in (news, ads)', team or '!team'"
        raise ValueError(f"{text.strip()[:64]!r} is not a label selector: write {forms}")
    if term["absent"]:
        return Expression(key=term["absent"], operator="DoesNotExist")
    if not (term["sign"] or term["word"]):
        return Expression(key=term["key"], operator="Exists")
    values = [term["value"]] if term["sign"] else term["values"].split(",")
    negated = (term["sign"] or term["word"]).lower() in ("!=", "notin")
    return Expression(
        key=term["key"], operator="NotIn" if negated else "In", values=tuple(sorted({v.strip() for v in values}))
    )


def parse(text: str) -> Selector:
    """Empty text is refused: an unset shell variable must not select everything."""
    if len(text) > LONGEST:
        raise ValueError(f"the selector is longer than the limit of {LONGEST} characters")
    return Selector(match_expressions=tuple(map(_expression, re.split(r",(?![^(]*\))", text))))


def show(selector: Selector | None) -> str:
    """The one way to write a selector, so that two can be compared as text."""

    def term(one: Expression) -> str:
        if one.operator in ("Exists", "DoesNotExist"):
            return one.key if one.operator == "Exists" else f"!{one.key}"
        if len(one.values) == 1:
            return f"{one.key}{'=' if one.operator == 'In' else '!='}{one.values[0]}"
        return f"{one.key} {one.operator.lower()} ({','.join(sorted(one.values))})"

    return ",".join(sorted(set(map(term, policies.terms(selector)))))
