"""The Job that the operator creates to make a slot up."""

from collections.abc import Mapping
from datetime import datetime, tzinfo

from runreceipt.model import names
from runreceipt.model.base import Meta, Owner
from runreceipt.model.builtin.batch import WholeCronJob, WholeJob
from runreceipt.rules.guard import slot_variables
from runreceipt.rules.runs import receipt_spec


def for_slot(cronjob: WholeCronJob, name: str, slot: datetime, zone: tzinfo, notes: Mapping[str, str]) -> WholeJob:
    """As `kubectl create job --from` would make it, with the slot in its annotations and in its pods' variables."""
    template = cronjob.spec["jobTemplate"]
    given = template.get("metadata", {})
    ours = {names.INSTANTIATE: "manual", names.SLOT: receipt_spec.instant(slot), **notes}
    metadata = Meta(
        name=name,
        namespace=cronjob.namespace,
        labels=given.get("labels", {}),
        annotations={**given.get("annotations", {}), **ours},
        owner_references=(
            Owner(api_version="batch/v1", kind="CronJob", name=cronjob.name, uid=cronjob.uid, controller=True),
        ),
    )
    return WholeJob(metadata=metadata, spec=slot_variables.with_slot(template["spec"], slot, zone))
