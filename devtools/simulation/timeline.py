"""One replica that keeps up, for stories that take hours or weeks."""

from datetime import UTC, datetime, timedelta

from devtools.simulation import workloads
from devtools.simulation.world import Replica, World, finished, receipts
from runreceipt.model.builtin.batch import Job
from runreceipt.model.builtin.pods import Pod


def at(text):
    return datetime.fromisoformat(text if "-" in text else f"2026-12-24T{text}").replace(tzinfo=UTC)


class Timeline:
    def __init__(self, start="17:59:30", config=None):
        self.world = World(at(start))
        self.installed_at, self.config = self.world.now, config
        self.replica = Replica(self.world, config)
        self.scheduling = True
        # By CronJob: seconds until its pods exit, and with which code.
        self.runs = {}
        self._endings = {}

    def add(self, name, schedule="* * * * *", *, takes=5, exits=0, **options):
        self.runs[name] = takes, exits
        return workloads.add_cronjob(self.world, name, schedule, **options)

    def restart(self):
        self.replica = Replica(self.world, self.config, self.installed_at)

    def settle(self):
        """Let everything that is due happen. Returns when the rules next want a look."""
        world = self.world
        while True:
            before = sum(map(len, world.changes.values()))
            for name, (due, code) in list(self._endings.items()):
                if due <= world.now:
                    del self._endings[name]
                    if pod := world.get(Pod, name):
                        workloads.end_pod(world, pod, code)
            if self.scheduling:
                workloads.schedule_jobs(world)
            for pod in workloads.run_jobs(world):
                job = world.get(Job, pod.metadata.owner_references[0].name)
                takes, code = self.runs[job.metadata.owner_references[0].name]
                self._endings[pod.name] = world.now + timedelta(seconds=takes), code
            self.replica.hear()
            wakes = [finished(self.replica.reconcile(name)).wake_at for name in self.runs]
            if before == sum(map(len, world.changes.values())):
                return [wake for wake in wakes if wake] + [due for due, _ in self._endings.values()]

    def until(self, text):
        """Time moves only to a minute's start or to where the rules asked, so a forgotten wake-up shows."""
        end, world = at(text), self.world
        while True:
            wakes = self.settle()
            if world.now >= end:
                return self
            world.now = min(*wakes, end, world.now.replace(second=0, microsecond=0) + timedelta(minutes=1))

    def receipts(self, cronjob=None):
        return receipts(self.world, cronjob)

    def told(self, cronjob=None):
        """Each receipt as 'first slot, count, phase, reason, cost, next action'."""
        return [
            f"{s.slots.first:%H:%M} x{s.slots.count} {s.phase} {s.reason} {s.window_cost} {s.next_action}"
            for s in (receipt.status for receipt in self.receipts(cronjob))
        ]
