"""`kubectl receipts explain`: what happened, the evidence, the row that decided, and what to run next."""

from collections.abc import Sequence

from runreceipt.cli.cluster import cronjobs, namespaces_and_policies
from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.output import styles
from runreceipt.cli.output.listing import Json, print_data, wants_data
from runreceipt.cli.session import Session
from runreceipt.cli.terminal import Span, Terminal, Text, width
from runreceipt.model.base import manifest
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.receipt import Lock, RunReceipt
from runreceipt.model.settings import Chosen
from runreceipt.rules.receipts import decision_table, outcomes
from runreceipt.rules.settings import effective
from runreceipt.views import advice, by_cronjob, evidence
from runreceipt.views.by_cronjob import Account, Target
from runreceipt.views.text import plural

_OTHERS_SHOWN = 5


def run(session: Session) -> int:
    if not session.options.names:
        _print_table(session)
        return 0
    found = cronjobs.load(session)
    targets = [cronjobs.find_one(session, found, name) for name in session.options.names]
    told = [tell(session, found, target) for target in targets]
    if wants_data(session):
        print_data(session, told[0][0] if len(told) == 1 else {"items": [data for data, _ in told]})
    else:
        session.out.print(*[line for _, lines in told for line in ("", *lines)][1:])
    return 0


def _pairs(out: Terminal, pairs: Sequence[tuple[Span, str]]) -> list[Text]:
    """Labels beside text that wraps under itself."""
    room = max((width(label.text) for label, _ in pairs), default=0) + 2
    lines: list[Text] = []
    for label, text in pairs:
        first, *rest = out.paragraph(text, indent=room + 2) or [[Span("")]]
        lines += [[Span("  "), Span(label.text.ljust(room), label.style), *first[1:]], *rest]
    return lines


def _print_table(session: Session) -> None:
    if wants_data(session):
        costs = [{"windowCost": row.cost, "when": row.when} for row in decision_table.COSTS]
        rules = [{"rule": row.rule, "when": row.when, "nextAction": row.action} for row in decision_table.RULES]
        print_data(session, {"costs": costs, "rules": rules})
        return
    room = max(len(row.rule) for row in decision_table.RULES) + 2
    session.out.print(
        Span("What did it cost? The first match wins.", "bold"),
        *_pairs(session.out, [(Span(row.cost, "cyan"), row.when) for row in decision_table.COSTS]),
        "",
        Span("What next? The first match wins.", "bold"),
        *_pairs(
            session.out, [(Span(row.rule.ljust(room) + row.action, "cyan"), row.when) for row in decision_table.RULES]
        ),
    )


def _lock_now(session: Session, found: Sequence[Account], receipt: RunReceipt) -> Lock | None:
    """The owner's own account of the lock, or None if it has let go. One out of reach is taken to be as it was."""
    lock = receipt.status.lock
    if lock is None or lock.external or lock.owner is None:
        return lock if any(receipt is one for account in found for one in account.escalations) else None
    owner = next((r for account in found for r in account.receipts if r.key == lock.owner.key), None)
    if owner is None and session.scope not in ("", lock.owner.namespace):
        try:
            owner = session.get(RunReceipt, *lock.owner.key)
        except KubectlError:
            return lock
    return owner.status.lock if owner and owner.holds_lock else None


def _settings_now(session: Session, cronjob: CronJob) -> tuple[Chosen, ...]:
    """For a CronJob that has no receipt to list them."""
    governing = namespaces_and_policies.of_namespace(session, cronjob.namespace).governing(cronjob)
    template = cronjob.spec.job_template
    annotations = cronjob.metadata.annotations, template.metadata.annotations
    return effective.resolve(*annotations, governing, parallelism=template.spec.parallelism).chosen


def _cost_row(receipt: RunReceipt, session: Session) -> str:
    """Two rows give None, so the table is asked again which one matched."""
    again = decision_table.judge(receipt, outcomes.ended(receipt) if receipt.final else session.now).cost
    rows = [again] if again.cost == receipt.status.window_cost else decision_table.COSTS
    text = "; or ".join(row.when for row in rows if row.cost == receipt.status.window_cost)
    return "no costlier row matched" if text == "otherwise" else text


def tell(session: Session, found: Sequence[Account], target: Target) -> tuple[Json, list[Text]]:
    account, out = target.account, session.out
    receipt = target.receipt or account.focus
    data: Json = {"namespace": account.namespace, "cronJob": account.name, "receipt": receipt and manifest(receipt)}
    sections: dict[str, list[Text]] = {}
    if receipt is None:
        title = [Span(f"{account.namespace}/{account.name}", "bold")]
        sections["What happened"] = [
            *out.paragraph("It has no receipt yet. Each slot since the installation gets one.")
        ]
        chosen = _settings_now(session, account.cronjob) if account.cronjob else ()
        steps = [advice.Step("If a slot has passed, check the installation:", session.command("receipts", "doctor"))]
    else:
        status = receipt.status
        title = [Span(f"{receipt.namespace}/{receipt.name}", "bold"), Span("  "), styles.phase(status.phase)]
        title += (
            [Span(f" ({status.reason})  "), styles.action(status.next_action)] if status.next_action != "None" else []
        )
        rule = next(
            (row.when for row in decision_table.RULES if row.rule == status.rule), "a rule newer than this plugin"
        )
        rule = "no other row matched" if rule == "otherwise" else rule
        cost = _cost_row(receipt, session)
        verdict = [
            ("Cost", f"{status.window_cost}{'' if receipt.final else ' so far'}: {cost}"),
            ("Rule", f"{status.rule}: {rule}"),
            ("Next action", status.next_action + (", with mustReread" if status.must_reread else "")),
        ]
        facts = evidence.facts(receipt, session.now)
        sections["What happened"] = [*out.paragraph(by_cronjob.summary(receipt, session.now))]
        sections["Evidence"] = _pairs(out, [(Span(label, "dim"), text) for label, text in facts])
        sections["Decision"] = _pairs(out, [(Span(label, "dim"), text) for label, text in verdict])
        chosen = status.settings
        steps = advice.steps(session, account, receipt, _lock_now(session, found, receipt))
        data["decision"] = {"windowCost": status.window_cost, "costWhen": cost, "rule": status.rule, "ruleWhen": rule}
    if target.receipt is None:
        steps += _loose_ends(session, account, receipt)
    sources = [(Span(one.name, "dim"), f"{one.value} (from {one.source})") for one in chosen]
    sections["Settings"] = _pairs(out, [*sources, (Span("the rest" if chosen else "all", "dim"), "default")])
    # Last, because that is what stays on the screen. A command is never wrapped, so that it can be pasted.
    sections["What to do"] = [
        line
        for step in steps
        for line in (*out.paragraph(step.text), *([[Span("    "), Span(step.command, "cyan")]] if step.command else ()))
    ]
    data |= {"settings": chosen, "next": [{"text": step.text, "command": step.command or None} for step in steps]}
    return data, [title, *(line for name, lines in sections.items() for line in ("", Span(name, "bold"), *lines))]


def _loose_ends(session: Session, account: Account, shown: RunReceipt | None) -> list[advice.Step]:
    """What else is open for the CronJob. A key stays in doubt after its run's receipt is pruned."""
    kept = {receipt.name for receipt in account.receipts}
    orphans = [effect for effect in account.in_doubt if effect.status.run_id not in kept]
    steps = [step for effect in orphans[:_OTHERS_SHOWN] for step in advice.resolving(session, effect)]
    if others := [receipt.name for receipt in reversed(account.escalations) if receipt is not shown]:
        command = session.command("receipts", "explain", *others[:_OTHERS_SHOWN], namespace=account.namespace)
        steps.append(advice.Step(f"See the {plural(len(others), 'other open escalation')}:", command))
    return steps
