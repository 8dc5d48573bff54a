"""The Job controller and the garbage collector, with retries, parallel pods, evictions and orphaning deletes.

`workloads.run_jobs` is the small version, for stories that give a Job's one pod its states by hand.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from devtools.simulation import workloads
from devtools.simulation.world import World
from runreceipt.model.base import Object
from runreceipt.model.builtin.batch import CronJob, Job
from runreceipt.model.builtin.common import KubeCondition
from runreceipt.model.builtin.pods import Pod


def delete_orphaning(world: World, owner: Object) -> None:
    """As `kubectl delete --cascade=orphan`: the dependants lose their owner reference and keep their labels."""
    dependants: list[Object] = [*world.all(Job), *world.all(Pod)]
    for obj in dependants:
        if any(reference.uid == owner.uid for reference in obj.metadata.owner_references):
            world.put(replace(obj, metadata=replace(obj.metadata, owner_references=())))
    world.remove(owner)


class JobController:
    def __init__(self, world: World, backoff_limit: Callable[[Job], int] = lambda _: 0) -> None:
        self._world, self._backoff_limit = world, backoff_limit
        # By the UID of a Job: the last phase of each pod that it has made, which outlives the pod.
        self._phases: dict[str, dict[str, str]] = defaultdict(dict)

    def step(self) -> list[Pod]:
        """Returns the pods that have just started."""
        world, live = self._world, defaultdict(list)
        cronjobs = {cronjob.uid for cronjob in world.all(CronJob)}
        for job in world.all(Job):
            if job.cronjob_uid and job.cronjob_uid not in cronjobs:
                world.remove(job)
        jobs = {job.uid: job for job in world.all(Job)}
        for pod in world.all(Pod):
            uid = pod.metadata.job_uid
            self._phases[uid][pod.name] = pod.status.phase
            owner = jobs.get(uid)
            unwanted = bool(pod.metadata.owner_references) and (owner is None or owner.spec.suspend)
            if workloads.is_live(pod):
                live[uid].append(pod)
                if unwanted or (owner and owner.decided):
                    workloads.terminate(world, pod)
            elif unwanted or pod.metadata.deletion_timestamp:
                world.remove(pod)
        return [pod for job in jobs.values() if not job.outcome for pod in self._sync(job, live[job.uid])]

    def _sync(self, job: Job, live: list[Pod]) -> list[Pod]:
        phases = list(self._phases[job.uid].values())
        succeeded, failed = phases.count("Succeeded"), phases.count("Failed")
        counts = {"succeeded": succeeded, "failed": failed}
        missing = (job.spec.completions or job.spec.parallelism) - succeeded
        if job.spec.suspend:
            self._set(job, "Suspended")
            return []
        if failed > self._backoff_limit(job) or missing <= 0:
            # Since Kubernetes 1.31 a Job gets its outcome only once its pods have ended.
            target, outcome = ("FailureTarget", "Failed") if missing > 0 else ("SuccessCriteriaMet", "Complete")
            self._set(job, *([target] if live else [target, outcome]), **counts)
            return []
        self._set(job, start_time=job.status.start_time or self._world.now.replace(microsecond=0), **counts)
        waits_for_end = job.spec.pod_replacement_policy == "Failed"
        active = sum(waits_for_end or not pod.metadata.deletion_timestamp for pod in live)
        numbers = range(len(phases), len(phases) + min(job.spec.parallelism, missing) - active)
        return [workloads.start_pod(self._world, job, f"{job.name}-{job.uid[:8]}-{number}") for number in numbers]

    def _set(self, job: Job, *kinds: str, **fields: Any) -> None:
        now, before = self._world.now.replace(microsecond=0), {one.type: one for one in job.status.conditions}
        conditions = tuple(
            before.get(kind) or KubeCondition(type=kind, status="True", reason=kind, last_transition_time=now)
            for kind in kinds
        )
        if (status := replace(job.status, conditions=conditions, **fields)) != job.status:
            self._world.put(replace(job, status=status))
