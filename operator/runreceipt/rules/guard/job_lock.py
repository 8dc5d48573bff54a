"""Which lock a Job has. The webhook, the gate and the plugin all ask here."""

from runreceipt.model import names
from runreceipt.model.builtin.batch import CronJob
from runreceipt.model.receipt import Hold, HoldMode
from runreceipt.model.settings import Settings


def lock_of(
    key: tuple[str, str], cronjob: CronJob | None, settings: Settings, *, gated: bool, operator_namespace: str
) -> Hold | None:
    """The lock of a Job of the CronJob with this namespace and name. `cronjob` is None once that is deleted.

    A Job that does not pass the gate never waits, so it is only witnessed, and only on its CronJob's own lock.
    """
    namespace, name = key
    mode = HoldMode(settings.lock_mode.value) if gated else HoldMode.WITNESS
    if gated and settings.lock:
        return Hold(
            name=settings.lock, lease=names.named_lease(namespace, settings.lock, operator_namespace), mode=mode
        )
    if mode == HoldMode.ON_REQUEST or (cronjob is not None and cronjob.spec.concurrency_policy != "Allow"):
        return Hold(name=name, lease=names.own_lease(namespace, name), mode=mode)
    return None
