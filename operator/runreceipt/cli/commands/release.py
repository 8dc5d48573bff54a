"""`kubectl receipts release`."""

from runreceipt.cli.cluster import cronjobs, logs, run_actions
from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.output.listing import wants_data
from runreceipt.cli.session import Refusal, Session
from runreceipt.cli.terminal import Span
from runreceipt.model.action import Action
from runreceipt.model.receipt import LockState, RunReceipt
from runreceipt.views import by_cronjob
from runreceipt.views.by_cronjob import Account


def holder(session: Session, found: list[Account], typed: str) -> RunReceipt:
    """The one run that the name points at. A waiter's name never stops the run that it waits for."""
    lock = typed.strip().lower().removeprefix("lock/")
    users = [r for a in found for r in a.receipts if r.status.hold and r.status.hold.name == lock]
    named = by_cronjob.matches(found, typed) if users else cronjobs.find(session, found, typed)
    candidates = {r.key: r for t in named for r in ([t.receipt] if t.receipt else t.account.receipts)}
    candidates |= {receipt.key: receipt for receipt in users}
    running = [r for r in candidates.values() if r.holds_lock]
    running = running or [r for r in candidates.values() if not r.final and r.status.let_go_at]
    if len(running) > 1:
        raise Refusal(f"{typed} could mean {' or '.join(r.name for r in running)}: name the one to stop")
    if running:
        return running[0]
    owners = [r.status.lock.owner for r in candidates.values() if not r.final and r.status.lock and r.status.lock.owner]
    if owners:
        command = session.command("receipts", "release", owners[-1].run_id, namespace=owners[-1].namespace)
        raise Refusal(f"{typed} only waits, for {owners[-1].run_id}: to stop that run, use `{command}`")
    locks = session.command("receipts", "locks", namespace=session.namespace)
    raise Refusal(f"no run of {typed} is running or holds a lock: `{locks}` shows who does")


def _print_logs(session: Session, receipt: RunReceipt) -> None:
    """Stopping the run deletes its pods, and their logs with them."""
    out = session.err if wants_data(session) else session.out
    attempts, lock = receipt.status.attempts, receipt.status.lock
    pods = [a.pod for a in attempts if not a.finished_at] or [a.pod for a in attempts[-1:]]
    pods = pods or ([lock.owner.pod] if lock and lock.owner and lock.owner.pod else [])
    reads = {
        pod: session.start(logs.of_workload, session, receipt.namespace, pod, session.options.tail) for pod in pods
    }
    if not reads:
        out.print(f"{receipt.name} has no pod on record, so there is no log to show.")
    for pod, read in reads.items():
        try:
            lines = read.result()
        except KubectlError as error:
            session.warn(f"the log of pod {pod} cannot be read: {error}")
        else:
            out.print(Span(f"Last log lines of pod {pod}:" if lines else f"Pod {pod} has logged nothing.", "bold"))
            out.print(*([Span("  | ", "dim"), Span(line)] for line in lines))


def run(session: Session) -> int:
    receipt, force = holder(session, cronjobs.load(session), session.options.name), session.options.force
    if session.options.tail:
        _print_logs(session, receipt)
    if receipt.status.lock and receipt.status.lock.state == LockState.LIVE:
        session.warn(f"{receipt.name} is not stale: it is within its limits")
    asked = run_actions.request(
        receipt.namespace, Action.RELEASE, run_actions.reason(session), receipt=receipt.name, force=force
    )
    session.err.print(f"Stopping {receipt.name}" + ("." if force else ", and waiting for its pods to end."))
    finished = run_actions.carry_out(session, [asked])
    if any(one.status and one.status.message.endswith("with force.") for one in finished):
        words = ("receipts", "release", receipt.name, "--force", "--reason", asked.spec.reason)
        session.err.print(Span(f"  {session.command(*words, namespace=receipt.namespace)}", "cyan"))
    return 0 if run_actions.succeeded(finished, 1) else 1
