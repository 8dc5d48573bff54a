"""Answers to a sidecar's requests about side effects. Any replica gives them."""

from runreceipt.model import names
from runreceipt.model.effect import EffectKind, EffectState, SideEffect
from runreceipt.model.protocol import (
    MAX_KEYS_PER_RUN,
    BeginRequest,
    EffectReply,
    Error,
    InDoubt,
    ResolveRequest,
    Settlement,
)
from runreceipt.model.receipt import RunReceipt
from runreceipt.model.workload import Pod
from runreceipt.rules import ledger, settings
from runreceipt.rules.case import Case
from runreceipt.rules.facts import Get, Step, save
from runreceipt.rules.requests import refuse, revocation


def _reply(effect: SideEffect) -> Step:
    return Step([], EffectReply(name=effect.name, state=effect.status.state, result=effect.status.result))


def _held(effect: SideEffect) -> Step:
    return refuse(Error.HELD, f"run {effect.status.run_id} has begun this key and has not finished with it")


def begin(case: Case, receipt: RunReceipt, pod: Pod, request: BeginRequest) -> Step:
    """Store the claim, and only then look, uncached, for a revocation. A takeover does the two the other way round."""
    chosen = settings.restore(receipt.status.settings)
    if chosen.queue is None:
        return refuse(
            Error.NOT_ALLOWED, "side effects need the annotation runreceipt.dev/queue, which scopes their keys"
        )
    if request.begun >= MAX_KEYS_PER_RUN:
        return refuse(Error.NOT_ALLOWED, f"a run may begin at most {MAX_KEYS_PER_RUN} keys")
    # Most keys are new, so the create is tried first. If it fails, the object in the way has been read.
    effect: SideEffect | None = case.fresh.get(
        Get(SideEffect, case.namespace, names.effect_name(receipt.spec.queue, request.key))
    )
    mine = effect is not None and (effect.status.claim_id, effect.status.job_uid) == (
        request.claim_id,
        receipt.status.job_uid,
    )

    if effect is not None and (mine or not ledger.expired(effect, case.now)):
        status = effect.status
        if status.state == EffectState.COMMITTED:
            return _reply(effect)
        if status.state == EffectState.IN_DOUBT:
            message = f"run {status.run_id} began this key and left no outcome: verify it, then resolve it"
            return Step([], InDoubt(error=Error.IN_DOUBT, message=message, claim_id=status.claim_id))
        if status.state == EffectState.ATTEMPTED and not mine:
            return _held(effect)
        if mine and status.claim_try >= request.claim_try:
            refusal = revocation(case.fresh.one(RunReceipt, receipt.namespace, receipt.name))
            if status.state == EffectState.ABORTED or status.claim_try > request.claim_try:
                return refusal or refuse(Error.UNAVAILABLE, "this try has been overtaken")
            # A later try rewrites the claim first, so this abort cannot undo one that it let go ahead.
            return Step([save(ledger.settled(effect, EffectState.ABORTED, case.now))]) if refusal else _reply(effect)

    if (receipt.final or (receipt.status.stop and receipt.status.stop.confirmed)) and not mine:
        return revocation(receipt) or refuse(Error.REVOKED, "this run has ended")
    claim = ledger.claim(
        case,
        receipt,
        chosen,
        effect,
        kind=EffectKind.EFFECT,
        key=request.key,
        claim_id=request.claim_id,
        claim_try=request.claim_try,
        at=request.at,
        pod=pod.name,
    )
    return Step([save(claim)])


def settle(case: Case, receipt: RunReceipt, pod: Pod, request: Settlement) -> Step:
    """This works after a revocation too: what happened must be recorded whoever holds the lock."""
    name, state = request.name or names.effect_name(receipt.spec.queue, request.key), EffectState(request.state)
    effect = case.fresh.one(SideEffect, case.namespace, name)
    if effect is None or (effect.status.claim_id, effect.status.job_uid) != (request.claim_id, receipt.status.job_uid):
        if state == EffectState.COMMITTED:
            return refuse(Error.NOT_ALLOWED, "this run has no such claim on that key")
        return Step([], EffectReply(name=name, state=EffectState.ABORTED))  # its claim was never stored
    before = effect.status.state
    if before == state or (state == EffectState.IN_DOUBT and not effect.unsettled):
        return _reply(effect)
    # A person may have resolved it as not happened while the commit was on its way. The workload knows better.
    if not effect.unsettled and not (state == EffectState.COMMITTED and effect.status.resolution):
        return refuse(Error.NOT_ALLOWED, f"that claim is already {before.value}")
    return Step([save(ledger.settled(effect, state, case.now, request.result))])


def resolve(case: Case, receipt: RunReceipt, pod: Pod, request: ResolveRequest) -> Step:
    effect = case.fresh.one(SideEffect, case.namespace, names.effect_name(receipt.spec.queue, request.key))
    if effect is None:
        return refuse(Error.NOT_ALLOWED, f"queue {receipt.spec.queue} has no such key")
    status = effect.status
    if status.state == EffectState.ATTEMPTED:
        return _held(effect)
    if status.state != EffectState.IN_DOUBT:
        agrees = status.state == ledger.outcome_of(request.resolution)
        return (
            _reply(effect) if agrees else refuse(Error.NOT_ALLOWED, f"that key is {status.state.value}, not in doubt")
        )
    if request.claim_id and request.claim_id != status.claim_id:
        message = "the key was begun again after it was verified: verify it once more"
        return Step([], InDoubt(error=Error.IN_DOUBT, message=message, claim_id=status.claim_id))
    return Step([save(ledger.resolved(effect, request.resolution, receipt.name, case.now, request.result))])
