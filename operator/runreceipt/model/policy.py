"""RunPolicy and ClusterRunPolicy."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from runreceipt.model.base import Object, Resource, Shape, doc
from runreceipt.model.names import API_VERSION
from runreceipt.model.receipt import Condition

MOST_SEATS = 100

Count = Annotated[int, Meta(ge=0, le=1000)]


class Expression(Shape, kw_only=True):
    key: Annotated[str, doc("The label's name.")]
    operator: Annotated[Literal["In", "NotIn", "Exists", "DoesNotExist"], doc("How it is compared.")]
    values: Annotated[tuple[str, ...], doc("The values, for In and NotIn.")] = ()


class Selector(Shape, kw_only=True):
    match_labels: Annotated[Mapping[str, str], doc("Labels that must have these values.")] = {}
    match_expressions: Annotated[tuple[Expression, ...], doc("Expressions that must all hold.")] = ()


class Mode(StrEnum):
    AUDIT = "Audit"
    WARN = "Warn"
    DENY = "Deny"


class Requirements(Shape, kw_only=True):
    guarded: Annotated[bool, doc("The CronJob must be guarded.")] = False
    deadline: Annotated[bool, doc("Its Jobs must have activeDeadlineSeconds.")] = False
    no_overlap: Annotated[bool, doc("Its concurrencyPolicy must not be Allow.")] = False


class RetentionSpec(Shape, kw_only=True):
    recent: Annotated[Annotated[int, Meta(ge=1, le=1000)] | None, doc("How many of the latest receipts stay.")] = None
    never_ran: Annotated[Count | None, doc("How many receipts of slots that never ran stay.")] = None
    trouble: Annotated[Count | None, doc("How many that say Escalate or RebuildState stay.")] = None
    trouble_for: Annotated[str, doc("How long those stay, such as 14d.", max_length=32)] = ""


class RecurringFreeze(Shape, kw_only=True):
    schedule: Annotated[str, doc("When each freeze begins, as a cron schedule.", max_length=200)]
    duration: Annotated[str, doc("How long each lasts, such as 2h.", max_length=32)]
    time_zone: Annotated[str, doc("The zone of the schedule, such as Europe/Berlin. UTC if absent.", max_length=64)] = (
        ""
    )
    reason: Annotated[str, doc("Why, for the receipts of the runs that wait.", max_length=256)] = ""


class LockSpec(Shape, kw_only=True):
    capacity: Annotated[int, doc("How many runs may hold the lock at once.", ge=1, le=MOST_SEATS)]


class PolicySpec(Shape, kw_only=True):
    selector: Annotated[Selector | None, doc("The CronJobs that it applies to, by their labels. All if absent.")] = None
    defaults: Annotated[Mapping[str, str], doc("Settings by name, which an annotation may override.")] = {}
    enforce: Annotated[Mapping[str, str], doc("Settings by name, which no annotation may override.")] = {}
    freezes: Annotated[tuple[RecurringFreeze, ...], doc("Recurring times in which no guarded Job starts.")] = ()
    locks: Annotated[Mapping[str, LockSpec], doc("Locks by name. The selector does not narrow these.")] = {}
    retention: Annotated[RetentionSpec | None, doc("How many receipts each CronJob keeps.")] = None
    require: Annotated[Requirements | None, doc("What each CronJob must have.")] = None
    mode: Annotated[Mode, doc("Audit (the default) counts violations; Warn and Deny also act on kubectl apply.")] = (
        Mode.AUDIT
    )


class ClusterPolicySpec(PolicySpec, kw_only=True):
    namespace_selector: Annotated[Selector | None, doc("The namespaces that it applies to. All if absent.")] = None
    cluster_locks: Annotated[tuple[str, ...], doc("Locks that those namespaces may use as cluster/NAME.")] = ()


class Violation(Shape, kw_only=True):
    namespace: Annotated[str, doc("The CronJob's namespace.")]
    cron_job: Annotated[str, doc("The CronJob's name.")]
    message: Annotated[str, doc("What it lacks.")]


class PolicyStatus(Shape, kw_only=True):
    matched: Annotated[int, doc("How many CronJobs the policy applies to.")]
    violating: Annotated[int, doc("How many of them fail a requirement or have a bad setting.")]
    violations: Annotated[tuple[Violation, ...], doc("The first 20 of those.")] = ()
    observed_generation: Annotated[int, doc("The generation that was counted.")] = 0
    conditions: Annotated[tuple[Condition, ...], doc("Valid: whether the policy's own values are good.")] = ()


class RunPolicy(Object, kw_only=True):
    """Defaults, enforced settings and requirements for one namespace's CronJobs."""

    resource: ClassVar[Resource] = Resource(API_VERSION, "RunPolicy", "runpolicies")
    spec: Annotated[PolicySpec, doc("The policy.")]
    status: Annotated[PolicyStatus | None, doc("Who matches it and who violates it.")] = None


class ClusterRunPolicy(Object, kw_only=True):
    """Defaults, enforced settings, requirements and shared locks for CronJobs across namespaces."""

    resource: ClassVar[Resource] = Resource(API_VERSION, "ClusterRunPolicy", "clusterrunpolicies")
    spec: Annotated[ClusterPolicySpec, doc("The policy.")]
    status: Annotated[PolicyStatus | None, doc("Who matches it and who violates it.")] = None


Policy = RunPolicy | ClusterRunPolicy
