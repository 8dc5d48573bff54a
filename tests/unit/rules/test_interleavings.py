"""The lock and ledger rules under two leaders, stale caches, crashes between any two writes and lost replies."""

import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from devtools.simulation import workloads
from devtools.simulation.world import Replica, World, finished, receipts
from runreceipt.kube.cache import job_uid_of
from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.pods import Pod
from runreceipt.model.config import Config
from runreceipt.model.effect import EffectState, Resolution, SideEffect
from runreceipt.model.lease import Lease
from runreceipt.model.receipt import Phase, RunReceipt, Trigger
from runreceipt.model.settings import Retention
from runreceipt.model.sidecar_protocol import (
    BeginRequest,
    EffectReply,
    Error,
    Grant,
    LockRequest,
    Refused,
    Report,
    ReportRequest,
    ResolveRequest,
    Settlement,
)
from runreceipt.rules.locks import takeover
from runreceipt.rules.sidecar import effect_requests, run_requests

START = datetime(2026, 12, 24, 18, 0, 30, tzinfo=UTC)
SEEDS = int(os.environ.get("RUNRECEIPT_SEEDS", "24"))
STEPS = 9000
SHARED = {"lock": "feed", "queue": "feed", "stale-after": "8s"}
CRONJOBS = {
    "safe": {"settings": {**SHARED, "takeover": "WhenSafe"}},
    "stale": {"settings": {**SHARED, "takeover": "WhenStale", "on-locked": "Skip"}, "concurrency_policy": "Allow"},
    "asking": {"settings": {**SHARED, "takeover": "WhenSafe", "lock-mode": "OnRequest"}},
    "replaced": {"settings": SHARED, "concurrency_policy": "Replace"},
    "hourly": {
        "settings": {**SHARED, "duplicate-key": "{hour}", "takeover": "WhenSafe"},
        "concurrency_policy": "Allow",
    },
}

# A crowd of runs that are stale at once and post without pause, so that takeovers race with claims.
IMPATIENT = {"safe": {"settings": {**SHARED, "stale-after": "1s", "takeover": "WhenSafe"}}}


class Trial:
    def __init__(self, seed, *, compare=True, cronjobs=CRONJOBS):
        self.cronjobs = cronjobs
        self.random = random.Random(seed)
        self.world = World(START, compare=compare)
        self.world.on_write = self.check_write
        self.config = Config(retention=Retention(recent=1000))
        for name, spec in cronjobs.items():
            workloads.add_cronjob(self.world, name, guard=True, **spec)
        self.replicas = [Replica(self.world, self.config, START) for _ in range(2)]
        # Each is [process, the step until which it is stalled, where its answer goes].
        self.processes = []
        self.pods = {}
        self.inside, self.tokens = set(), []
        self.posts, self.posting = Counter(), {}
        self.seen = Counter()
        self.step = 0

    def check_write(self, before, after):
        if isinstance(after, RunReceipt) and before is not None:
            assert not before.final or before.status.phase == after.status.phase, "a final phase changed"
            if after.status.stop and after.status.stop.confirmed and after.spec.cron_job != "stale":
                assert after.status.job_uid not in self.posting, "two holders: one was stopped as safe while it posted"

    def enter(self, pod, token):
        self.inside = {name for name in self.inside if workloads.is_live(self.world.get(Pod, name))} | {pod.name}
        assert len(self.inside) == 1, f"two holders: {self.inside}"
        assert not self.tokens or token > self.tokens[-1], "a token did not rise"
        self.tokens.append(token)

    def call(self, rule, pod, request_for):
        """Send a request until an answer arrives. An abandoned try may still be carried out, much later."""
        for attempt in range(1, 40):
            answers = []
            process = self.random.choice(self.replicas).request(rule, pod, request_for(attempt))
            self.processes.append([process, 0, answers])
            for _ in range(self.random.choice((2, 30, 30, 30))):
                yield
                if answers:
                    break
            answer = answers[0] if answers and self.random.random() > 0.1 else None
            if answer is not None and not (isinstance(answer, Refused) and answer.error == Error.UNAVAILABLE):
                return answer
        return None

    def post(self, pod, key):
        claim_id, uid = f"{pod.name}-{self.step}", job_uid_of(pod)
        at = self.world.now
        answer = yield from self.call(
            effect_requests.begin, pod, lambda n: BeginRequest(key=key, claim_id=claim_id, claim_try=n, at=at)
        )
        if isinstance(answer, Refused) and answer.error == Error.IN_DOUBT:
            resolution = Resolution.HAPPENED if self.posts[key] else Resolution.NOT_HAPPENED
            verified = ResolveRequest(key=key, resolution=resolution, claim_id=answer.claim_id)
            yield from self.call(effect_requests.resolve, pod, lambda _: verified)
            self.seen["resolved"] += 1
        elif isinstance(answer, EffectReply) and answer.state == EffectState.ATTEMPTED:
            self.posting[uid] = key
            receipt = next(r for r in receipts(self.world) if r.status.job_uid == uid)
            self.check_write(receipt, receipt)
            yield
            happened = self.random.random() < 0.8
            self.posts[key] += happened
            assert self.posts[key] <= 1, f"key {key} was posted twice"
            del self.posting[uid]
            yield
            outcome = Settlement(key=key, claim_id=claim_id, state="Committed" if happened else "Aborted")
            yield from self.call(effect_requests.settle, pod, lambda _: outcome)
            return 1
        return 0

    def work(self, pod):
        sequence, begun = 0, 0

        def report():
            return Report(sequence=sequence, progress_at=self.world.now, begun=begun)

        asking = pod.name.startswith("asking")
        for _ in range(2 if asking else 1):
            sequence += 1
            if asking:
                for _ in range(6):
                    answer = yield from self.call(
                        run_requests.lock, pod, lambda _: LockRequest(report=report(), waiting=True)
                    )
                    if isinstance(answer, Grant):
                        break
                else:
                    return
                self.seen["granted on request"] += 1
            job = self.world.get(Job, pod.metadata.owner_references[0].name)
            if asking or job:
                self.enter(pod, answer.fencing_token if asking else int(job.metadata.annotations[names.FENCING_TOKEN]))
            for _ in range(12 if self.cronjobs is IMPATIENT else self.random.choice((1, 2, 12))):
                begun += yield from self.post(pod, f"post-{max(0, self.posts.total() + self.random.randint(-2, 3))}")
                sequence += 1
                yield from self.call(run_requests.report, pod, lambda _: ReportRequest(report=report()))
                for _ in range(self.random.choice((0, 0, 20))):
                    yield
            if asking:
                self.inside.discard(pod.name)
                sequence += 1
                if (yield from self.call(run_requests.unlock, pod, lambda _: ReportRequest(report=report()))) is None:
                    return

    def advance_pod(self):
        name = self.random.choice(sorted(self.pods))
        pod = self.world.get(Pod, name)
        killed = self.random.random() < (0.03 if pod.metadata.deletion_timestamp else 0.002)
        if killed or next(self.pods[name], "done") == "done":
            workloads.end_pod(self.world, pod, 137 if killed else 0)
            self.posting.pop(job_uid_of(pod), None)
            del self.pods[name]

    def advance_process(self):
        entry = self.random.choice(self.processes)
        process, stalled_until, answers = entry
        luck = self.random.random()
        if luck < 0.005:
            self.processes.remove(entry)
        elif luck < 0.05:
            entry[1] = self.step + self.random.choice((10, 40, 40, 100, 400))
        elif self.step >= stalled_until:
            try:
                next(process)
            except StopIteration as end:
                if answers is not None:
                    answers.append(end.value)
                self.processes.remove(entry)

    def disturb(self):
        world, choice = self.world, self.random.randrange(4)
        if choice == 0 and world.all(Lease):
            world.remove(self.random.choice(world.all(Lease)))
        elif choice == 1 and world.all(Job):
            world.remove(self.random.choice(world.all(Job)[-6:]))
        elif choice == 2:
            cronjob = self.random.choice(world.all(CronJob))
            workloads.add_job(world, cronjob, f"{cronjob.name}-manual-{self.step}")
        else:
            self.replicas[self.random.randrange(2)] = Replica(world, self.config, START)

    def run(self):
        for self.step in range(STEPS // 2 if self.cronjobs is IMPATIENT else STEPS):  # noqa: B020
            luck, replica = self.random.random(), self.random.choice(self.replicas)
            self.world.wait(milliseconds=30)
            for _ in range(3):
                if self.processes:
                    self.advance_process()
            if luck < 0.002:
                self.disturb()
            elif luck < 0.05:
                workloads.schedule_jobs(self.world)
                if self.cronjobs is IMPATIENT and sum(job.at_gate for job in self.world.all(Job)) < 2:
                    workloads.add_job(self.world, self.world.get(CronJob, "safe"), f"safe-manual-{self.step}")
                self.pods |= {pod.name: self.work(pod) for pod in workloads.run_jobs(self.world)}
            elif luck < 0.25:
                self.processes.append([replica.turn(self.random.choice(sorted(self.cronjobs))), 0, None])
            elif luck < 0.5:
                replica.hear([self.random.choice(list(replica.cache.stores))])
            elif self.pods:
                self.advance_pod()
        self.come_to_rest()
        return self

    def come_to_rest(self):
        world, replica = self.world, self.replicas[0]
        for name in self.cronjobs:
            workloads.edit_cronjob(world, name, suspend=True)
        self.posting.clear()
        for _ in range(60):
            for pod in world.all(Pod):
                workloads.end_pod(world, pod)
            workloads.run_jobs(world)
            replica.hear()
            for name in self.cronjobs:
                assert finished(replica.reconcile(name)) is not None, "the rules never ran out of writes"
            world.wait(seconds=5)
        assert not [job.name for job in world.all(Job) if job.spec.suspend], "a Job was left suspended"
        assert not [lease.name for lease in world.all(Lease) if lease.spec.holder_identity], "a lock was left held"
        assert not [e.name for e in world.all(SideEffect) if e.status.state == EffectState.ATTEMPTED]
        for key in +self.posts:
            state = world.get(SideEffect, names.effect_name("feed", key)).status.state
            assert state in (EffectState.COMMITTED, EffectState.IN_DOUBT), f"the post of {key} was lost in silence"
        assert sum(r.status.phase == Phase.SUCCEEDED for r in receipts(world, "hourly")) <= 1
        slots = [START.replace(second=0) + timedelta(minutes=n) for n in range(1, (world.now - START).seconds // 60)]
        for name in self.cronjobs:
            counted = [
                r.status.slots
                for r in receipts(world, name)
                if r.spec.trigger == Trigger.SCHEDULE and not r.status.supersedes
            ]
            for slot in slots:
                assert sum(one.first <= slot <= one.last for one in counted) == 1, f"{name} at {slot}: {counted}"
        self.seen.update(r.status.reason for r in receipts(world))


@pytest.mark.parametrize("first", range(0, SEEDS, 8))
def test_the_invariants_hold(first):
    seen = Counter()
    for seed in range(first, first + 8):
        print("seed", seed)
        seen += Trial(seed, cronjobs=CRONJOBS if seed % 4 else IMPATIENT).run().seen
    assert {"Completed", "TakenOver", "CleanLockSkip", "granted on request", "resolved"} <= set(seen)


def _first_failure(**options):
    with pytest.raises(AssertionError) as failure:
        for seed in range(40):
            Trial(seed, **options).run()
    return str(failure.value)


def test_they_fail_without_the_compare_and_swap(monkeypatch):
    monkeypatch.setattr(Trial, "check_write", lambda *_: None)
    monkeypatch.setattr(Trial, "come_to_rest", lambda _: None)
    assert _first_failure(compare=False).startswith(("two holders", "a token did not rise", "key post-"))


def test_they_fail_without_the_revoke_step(monkeypatch):
    consider = takeover.consider

    def confirm_at_once(run, receipt):
        """Look at the claims and confirm, with no revocation stored before the look."""
        revoked = consider(run, receipt)
        stop = revoked.status.stop
        if stop is None or stop.confirmed:
            return revoked
        return consider(run, revoked)

    monkeypatch.setattr(takeover, "consider", confirm_at_once)
    assert _first_failure(cronjobs=IMPATIENT).startswith("two holders: one was stopped as safe")
