"""`kubectl receipts rerun`."""

from runreceipt.cli.cluster import cronjobs, run_actions
from runreceipt.cli.output.listing import wants_data
from runreceipt.cli.session import Refusal, Session
from runreceipt.cli.terminal import Span
from runreceipt.model.action import Action
from runreceipt.model.receipt import Phase, Reason, RunReceipt, Trigger
from runreceipt.views import by_cronjob


def _unserved(receipt: RunReceipt) -> bool:
    done = receipt.status.phase == Phase.SUCCEEDED or receipt.status.reason == Reason.DUPLICATE
    return receipt.final and not done and receipt.spec.trigger == Trigger.SCHEDULE


def run(session: Session) -> int:
    account, receipt, slot = cronjobs.find_one(session, cronjobs.load(session), session.options.name)
    slot = session.options.slot or slot
    if receipt is None:
        fitting = (r for r in reversed(account.receipts) if (by_cronjob.covers(r, slot) if slot else _unserved(r)))
        receipt = next(fitting, None)
    if receipt is None:
        words = ("create", "job", f"{account.name[:52]}-manual", f"--from=cronjob/{account.name}")
        lack = "for that slot" if slot else "of a slot that did not succeed"
        command = session.command(*words, namespace=account.namespace)
        raise Refusal(f"{account.name} has no receipt {lack}: for an extra run, use `{command}`")
    asked = run_actions.request(
        receipt.namespace, Action.RERUN, run_actions.reason(session), receipt=receipt.name, slot=slot
    )
    finished = run_actions.carry_out(session, [asked])
    for one in finished:
        if one.status and one.status.job and not wants_data(session):
            command = session.command("receipts", "explain", one.status.job, namespace=one.namespace)
            session.out.print([Span("Follow it with: ", "dim"), Span(command, "cyan")])
    return 0 if run_actions.succeeded(finished, 1) else 1
