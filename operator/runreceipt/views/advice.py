"""What to run next for a receipt, given how things stand now."""

from datetime import datetime
from typing import NamedTuple, Protocol

from runreceipt.model.effect import EffectState, SideEffect
from runreceipt.model.receipt import (
    Lock,
    LockState,
    NextAction,
    Phase,
    Reason,
    RunReceipt,
    RunRef,
    StaleReason,
    TakeoverState,
    WindowCost,
)
from runreceipt.views.by_cronjob import Account
from runreceipt.views.text import plural, when

_KEYS_SHOWN = 3


class Session(Protocol):
    now: datetime

    def command(self, *words: str, namespace: str = "", last: tuple[str, ...] = ()) -> str: ...


class Step(NamedTuple):
    text: str
    command: str = ""


def steps(session: Session, account: Account, receipt: RunReceipt, lock: Lock | None) -> list[Step]:
    """`lock` is the receipt's lock as it is now: None once the owner has let it go."""
    status = receipt.status
    is_open = any(receipt is one for one in account.escalations)
    doubts = _doubts(session, account, receipt)
    found = [*_stale(session, receipt, lock), *doubts]
    if status.reason == Reason.INVALID_SETTING and is_open:
        found.append(Step("Find the bad setting, and mend it:", _ours(session, receipt, "audit", account.name)))
    if status.reason == Reason.CREATE_FAILED and receipt is account.receipts[-1]:
        describe = session.command("describe", "cronjob", account.name, namespace=receipt.namespace)
        found.append(Step("See why the API server refuses the Job:", describe))
    if status.phase == Phase.FAILED and status.attempts and not doubts:
        found.append(Step("Read its log, if the pod is still there:", _logs(session, receipt, status.attempts[-1].pod)))
    if status.window_cost == WindowCost.DUPLICATE_RISK and is_open and not doubts:
        found.append(Step("No key records what it did: look in the outside world for work that was done twice."))
    unserved = receipt.final and status.phase != Phase.SUCCEEDED and not account.deleted
    if unserved and is_open and status.window_cost != WindowCost.DUPLICATE_RISK:
        if lock and lock.owner and lock.state == LockState.LIVE and not lock.external:
            text = f"{lock.owner.run_id} still holds lock {lock.name}, and is not stale. Wait for it to end:"
            found.append(Step(text, _ours(session, receipt, "locks", "-w")))
        rerun = _ours(session, receipt, "rerun", receipt.name, "--reason", "the slot is still wanted")
        verb = "Then run" if any(step.command for step in found) else "Run"
        found.append(Step(f"{verb} the slot now, if it is still wanted:", rerun))
    if is_open:
        count = len(account.escalations)
        name, what = (receipt.name, "it as it is") if count == 1 else (account.name, f"its {count} open escalations")
        ack = _ours(session, receipt, "ack", name, "--reason", "seen and accepted")
        found.append(Step(f"Or accept {what}, which clears the alert:", ack))
    return found if is_open or doubts else [*found, _rest(session, account, receipt, bool(found))]


def _ours(session: Session, receipt: RunReceipt, *words: str) -> str:
    return session.command("receipts", *words, namespace=receipt.namespace)


def _logs(session: Session, run: RunReceipt | RunRef, pod: str) -> str:
    return session.command("logs", pod, "--all-containers", "--tail=50", namespace=run.namespace)


def _stale(session: Session, receipt: RunReceipt, lock: Lock | None) -> list[Step]:
    was = receipt.status.lock
    if lock is None or lock.state != LockState.STALE:
        over = receipt.status.rule == "stale-lock-kept" and was and was.owner and lock is None
        return [Step(f"{was.owner.run_id} no longer holds lock {was.name}.")] if over and was and was.owner else []
    if lock.external or lock.owner is None:
        return [Step(f"Lock {lock.name} is the workload's own: clear it where it lives, once its owner has stopped.")]
    owner = lock.owner
    if lock.takeover == TakeoverState.UNDERWAY:
        return [Step(f"{owner.run_id} is being stopped. Watch it:", _ours(session, receipt, "locks", "-w"))]

    def release(*flags: str) -> str:
        return session.command("receipts", "release", owner.run_id, *flags, namespace=owner.namespace)

    if lock.stale_reason == StaleReason.CANNOT_STOP or "unreachable" in lock.detail:
        text = (
            f"The pod of {owner.run_id} cannot be seen to end. Make sure that its node is off, or two runs may overlap;"
            " then free the lock:"
        )
        return [Step(text, release("--force", "--reason", "its node is confirmed off"))]
    found = []
    if lock.stale_reason == StaleReason.CANNOT_START:
        subject = ("pod", owner.pod) if owner.pod else ("job", owner.run_id)
        describe = session.command("describe", *subject, namespace=owner.namespace)
        found.append(Step("See why it cannot start, and mend the CronJob, or the next run will stick too:", describe))
    text = f"Stop {owner.run_id} and free lock {lock.name}. Its last log lines are printed first:"
    return [*found, Step(text, release("--reason", f"stale lock: {lock.stale_reason or 'too old'}"))]


def _doubts(session: Session, account: Account, receipt: RunReceipt) -> list[Step]:
    displaced = receipt.status.took_over_from
    runs = {receipt.key, displaced.key} if displaced else {receipt.key}
    doubted = [e for e in account.unsettled if e.status.state == EffectState.IN_DOUBT]
    effects = [effect for effect in doubted if (effect.namespace, effect.status.run_id) in runs]
    found = [step for effect in effects[:_KEYS_SHOWN] for step in resolving(session, effect)]
    if more := effects[_KEYS_SHOWN:]:
        listing = _ours(session, receipt, "effects", "--in-doubt")
        found.append(Step(f"List the {plural(len(more), 'other key')} in doubt:", listing))
    return found


def resolving(session: Session, effect: SideEffect) -> list[Step]:
    key = effect.spec.key
    # A key that cannot be typed, or that holds a NUL, goes by its object's name.
    word = key if key.isprintable() and len(key) <= 80 else effect.name

    def command(resolution: str) -> str:
        flags = (f"--queue={effect.spec.queue}", "--reason", "checked by hand")
        return session.command("receipts", "resolve", *flags, namespace=effect.namespace, last=(word, resolution))

    return [
        Step(f"Check in the outside world whether {key} happened. If it did:", command("happened")),
        Step("If it did not, so that a later run may do it:", command("not-happened")),
    ]


def _rest(session: Session, account: Account, receipt: RunReceipt, busy: bool) -> Step:
    """For a receipt that needs no one."""
    status, lead = receipt.status, "" if busy else "Nothing to do. "
    retry = status.next_retry_at
    due = f" The next slot is at {when(retry, session.now)}." if retry and retry > session.now else ""
    if status.acknowledged:
        return Step(f"{lead}{status.acknowledged.by} acknowledged it.{due}")
    if any(receipt is debt for debt in account.debts):
        told = "is handed mustReread, and should rebuild its state" if status.guarded else "should rebuild its state"
        text = f"The next run of queue {receipt.spec.queue} {told}.{due}"
        if account.deleted:
            return Step(text)
        rerun = _ours(session, receipt, "rerun", receipt.name, "--reason", "not waiting for the next slot")
        return Step(f"{text} To run it now:", rerun)
    if not receipt.final:
        watch = "locks" if status.reason == Reason.LOCK_HELD else "timeline"
        return Step(f"{lead}It is still {status.phase.lower()}. To follow it:", _ours(session, receipt, watch, "-w"))
    if status.next_action in (NextAction.ESCALATE, NextAction.REBUILD_STATE):
        risk = status.window_cost == WindowCost.DUPLICATE_RISK
        return Step(
            lead + ("Its keys are resolved." if risk else "A later run has made up for it, or carries its debt.")
        )
    if status.next_action == NextAction.LEAVE_LOCK:
        return Step(f"{lead}Leave the lock alone: its holder was healthy.{due}")
    if status.next_action == NextAction.RETRY_LATER:
        return Step(f"{lead}A later run catches up.{due}")
    return Step(f"{lead}Nothing is owed." if busy else "Nothing to do.")
