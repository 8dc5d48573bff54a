"""`kubectl receipts ack`."""

from runreceipt.cli.cluster import cronjobs, run_actions
from runreceipt.cli.session import Session, UsageError
from runreceipt.model.action import Action
from runreceipt.model.receipt import RunReceipt
from runreceipt.views.by_cronjob import Target
from runreceipt.views.text import plural


def to_acknowledge(target: Target) -> list[RunReceipt]:
    """The receipt that was named, or all that it takes to close the CronJob's troubles."""
    if target.receipt:
        return [target.receipt]
    return [receipt for trouble in target.account.troubles for receipt in trouble.closed_by]


def run(session: Session) -> int:
    options = session.options
    if bool(options.names) == bool(options.all or options.selector):
        raise UsageError("say what to acknowledge: either receipts and CronJobs by name, or --all or -l")
    found = cronjobs.load(session)
    targets = [cronjobs.find_one(session, found, name) for name in options.names] or [*map(Target, found)]
    chosen = {receipt.key: receipt for target in targets for receipt in to_acknowledge(target)}
    for account in {(t.account.namespace, t.account.name): t.account for t in targets}.values():
        if count := len(account.subject.in_doubt):
            listing = session.command("receipts", "effects", "--in-doubt", namespace=account.namespace)
            session.warn(f"{account.name} still has {plural(count, 'key')} in doubt: see `{listing}`")
    if not chosen:
        session.err.print("There is no trouble to acknowledge.")
        return 0
    why = run_actions.reason(session)
    asked = [run_actions.request(r.namespace, Action.ACKNOWLEDGE, why, receipt=r.name) for r in chosen.values()]
    finished = run_actions.carry_out(session, asked)
    return 0 if run_actions.succeeded(finished, len(asked)) else 1
