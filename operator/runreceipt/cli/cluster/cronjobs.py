"""Reading CronJobs with their receipts, and finding those that the command line names."""

from collections.abc import Sequence
from concurrent.futures import Future

from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.session import K, Refusal, Session
from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.effect import SideEffect
from runreceipt.model.freeze import ClusterRunFreeze, RunFreeze
from runreceipt.model.policy import ClusterRunPolicy, Policy, RunPolicy
from runreceipt.model.receipt import LockState, Reason, RunReceipt
from runreceipt.rules.settings.definitions import close_match
from runreceipt.rules.troubles.subject import Freezes
from runreceipt.views.by_cronjob import Account, Target, gather, matches


def load(session: Session, *, selected: bool = True, cached: bool = False, freezes: bool = False) -> list[Account]:
    """The accounts in scope. `-l` reads the CronJobs' labels, since receipts do not carry them.

    Freezes take four more reads, so they are read only if asked for, or if a receipt shows one.
    """
    scope, selector = session.scope, session.options.selector if selected else ""
    receipts = session.start(session.list, RunReceipt, scope, cached=cached)
    listed = session.start(
        session.list if selector else session.list_if_allowed, CronJob, scope, selector, cached=cached
    )
    unsettled = session.start(session.list, SideEffect, scope, names.UNSETTLED, cached=cached)
    freezes = freezes or any(receipt.status.reason == Reason.FROZEN for receipt in receipts.result())
    frozen = _freezes(session) if freezes else None
    holders = _foreign_holders(session, receipts.result()) if scope else []
    accounts = gather(receipts.result(), listed.result(), unsettled.result(), session.now, holders, frozen)
    return [account for account in accounts if account.cronjob or not selector]


def list_if_there(session: Session, kind: type[K], namespace: str) -> list[K]:
    """Empty if the caller may not list that kind, or if the installation is older than it."""
    try:
        return session.list(kind, namespace)
    except KubectlError as error:
        if error.reason not in ("Forbidden", "NotInstalled"):
            raise
        return []


def _freezes(session: Session) -> Freezes:
    def read(kind: type[K], namespace: str) -> Future[list[K]]:
        return session.start(lambda: list_if_there(session, kind, namespace))

    own, shared = read(RunFreeze, session.scope), read(ClusterRunFreeze, "")
    own_policies, shared_policies = read(RunPolicy, session.scope), read(ClusterRunPolicy, "")
    listed: list[Policy] = [*own_policies.result(), *shared_policies.result()]
    recurring = [policy for policy in listed if policy.spec.freezes]
    namespaces = list_if_there(session, Namespace, "") if recurring else []
    return Freezes([*own.result(), *shared.result()], recurring, {one.name: one.metadata.labels for one in namespaces})


def _foreign_holders(session: Session, receipts: Sequence[RunReceipt]) -> list[RunReceipt]:
    """The runs of other namespaces that hold a stale cluster lock, as far as the caller may read them."""
    locks = (r.status.lock for r in receipts if r.status.lock and r.status.lock.state == LockState.STALE)
    owners = {lock.owner.key for lock in locks if lock.owner and not lock.external}
    reads = [session.start(_receipt, session, *key) for key in owners if key[0] != session.scope]
    return [holder for read in reads if (holder := read.result())]


def _receipt(session: Session, namespace: str, name: str) -> RunReceipt | None:
    try:
        return session.get(RunReceipt, namespace, name)
    except KubectlError:
        return None


def named(session: Session, accounts: list[Account]) -> list[Account]:
    """Those that the command line names, or all."""
    wanted = [t.account for name in session.options.names for t in find(session, accounts, name)]
    return [account for account in accounts if any(account is one for one in wanted)] if wanted else accounts


def find(session: Session, accounts: Sequence[Account], typed: str) -> list[Target]:
    if found := matches(accounts, typed):
        return found
    name = typed.strip().lower().rpartition("/")[2]
    cronjob, _, suffix = name.rpartition("-")
    owner = next((a for a in accounts if a.name == cronjob and suffix.isdigit()), None)
    near = close_match(name, [account.name for account in accounts])
    if owner:
        command = session.command("receipts", "explain", cronjob, namespace=owner.namespace)
        hint = f"retention may have removed it; try `{command}`"
    else:
        hint = f"did you mean {near}?" if near else f"`{session.command('receipts', '-A')}` lists the CronJobs"
    raise Refusal(f"there is no CronJob or receipt {typed!r} {session.where}: {hint}")


def find_one(session: Session, accounts: Sequence[Account], typed: str) -> Target:
    found = find(session, accounts, typed)
    if len(namespaces := sorted({target.account.namespace for target in found})) > 1:
        raise Refusal(f"{typed!r} is in several namespaces ({', '.join(namespaces)}): pick one with -n")
    return found[-1]
