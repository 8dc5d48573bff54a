"""`kubectl receipts ack`."""

from runreceipt.cli.cluster import cronjobs, run_actions
from runreceipt.cli.session import Session, UsageError
from runreceipt.model.action import Action
from runreceipt.views import by_cronjob
from runreceipt.views.text import plural


def run(session: Session) -> int:
    options = session.options
    if bool(options.names) == bool(options.all or options.selector):
        raise UsageError("say what to acknowledge: either receipts and CronJobs by name, or --all or -l")
    found = cronjobs.load(session)
    targets = [cronjobs.find_one(session, found, name) for name in options.names] or map(by_cronjob.Target, found)
    chosen = {r.key: r for t in targets for r in ([t.receipt] if t.receipt else t.account.escalations)}
    if not chosen:
        session.err.print("There is no open escalation to acknowledge.")
        return 0
    why = run_actions.reason(session)
    asked = [run_actions.request(r.namespace, Action.ACKNOWLEDGE, why, receipt=r.name) for r in chosen.values()]
    finished = run_actions.carry_out(session, asked)
    for account in found:
        if account.in_doubt and any(receipt.key in chosen for receipt in account.receipts):
            listing = session.command("receipts", "effects", "--in-doubt", namespace=account.namespace)
            session.warn(f"{account.name} still has {plural(len(account.in_doubt), 'key')} in doubt: see `{listing}`")
    return 0 if run_actions.succeeded(finished, len(asked)) else 1
