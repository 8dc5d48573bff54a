"""The annotation with which an object's owner accepts findings.

Each line names checks, and may end with a colon and a reason: `dst-skip, dst-repeat: the job is idempotent`.
On a Namespace it covers everything in that namespace.
"""

import re
from collections.abc import Iterator, Sequence

from runreceipt.model import names
from runreceipt.model.base import Object
from runreceipt.model.builtin.batch import CronJob
from runreceipt.rules.audit.checks import CHECKS, Finding, named
from runreceipt.rules.audit.inventory import Inventory
from runreceipt.rules.settings.definitions import close_match

ANNOTATION = names.PREFIX + "audit-accept"
_LONGEST_NAME = 64
_MOST_NAMES = 50


def applied(found: Sequence[Finding], inventory: Inventory) -> list[Finding]:
    """The findings with `accepted` set where it applies, and a new one for each mistake in an annotation."""
    by_namespace = {namespace.name: _reasons(namespace) for namespace in inventory.namespaces}
    result = []
    for finding in found:
        reasons = by_namespace.get(finding.subject.namespace, {}) | _reasons(finding.subject)
        result.append(
            finding._replace(accepted=reasons.get(finding.check)) if CHECKS[finding.check].acceptable else finding
        )
    annotated: list[Object] = [*inventory.namespaces, *inventory.cronjobs]
    return result + [finding for one in annotated for finding in _mistakes(one)]


def _reasons(obj: Object) -> dict[str, str]:
    """By the name of each check that the object's annotation accepts."""
    texts = [obj.metadata.annotations.get(ANNOTATION, "")]
    if isinstance(obj, CronJob):
        texts.append(obj.spec.job_template.metadata.annotations.get(ANNOTATION, ""))
    reasons: dict[str, str] = {}
    for line in "\n".join(texts).splitlines():
        checks, _, reason = line.partition(":")
        reasons |= {named(word)[:_LONGEST_NAME]: reason.strip() for word in re.findall(r"[^\s,;\[\]\"']+", checks)}
    return reasons


def _mistakes(obj: Object) -> Iterator[Finding]:
    for name in list(_reasons(obj))[:_MOST_NAMES]:
        if name not in CHECKS:
            close = close_match(name, CHECKS)
            fix = f"write {close}" if close else "remove it; a reason goes after a colon"
            yield Finding(obj, "invalid-acceptance", f"{ANNOTATION} names {name!r}, which is not a check", fix)
        elif not CHECKS[name].acceptable:
            message = f"{ANNOTATION} names {name}, whose findings cannot be accepted"
            yield Finding(obj, "invalid-acceptance", message, "remove it, and mend what the check finds")
