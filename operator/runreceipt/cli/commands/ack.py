"""`kubectl receipts ack`."""

from runreceipt.cli import accounts, requests
from runreceipt.cli.arguments import UsageError
from runreceipt.cli.session import Session
from runreceipt.cli.text import plural
from runreceipt.model.action import Action


def run(session: Session) -> int:
    options = session.options
    if bool(options.names) == bool(options.all or options.selector):
        raise UsageError("say what to acknowledge: either receipts and CronJobs by name, or --all or -l")
    found = accounts.load(session)
    targets = [accounts.find_one(session, found, name) for name in options.names] or map(accounts.Target, found)
    chosen = {r.key: r for t in targets for r in ([t.receipt] if t.receipt else t.account.escalations)}
    if not chosen:
        session.err.print("There is no open escalation to acknowledge.")
        return 0
    why = requests.reason(session)
    asked = [requests.request(r.namespace, Action.ACKNOWLEDGE, why, receipt=r.name) for r in chosen.values()]
    finished = requests.carry_out(session, asked)
    for account in found:
        if account.in_doubt and any(receipt.key in chosen for receipt in account.receipts):
            listing = session.command("receipts", "effects", "--in-doubt", namespace=account.namespace)
            session.warn(f"{account.name} still has {plural(len(account.in_doubt), 'key')} in doubt: see `{listing}`")
    return 0 if requests.succeeded(finished, len(asked)) else 1
