"""Kubernetes' messages: which reason one stands for, and how much of it is kept.

The API server and the kubelet tell many faults apart only in their words. This is the one place that reads those
words. A message that matches nothing gets the general reason of its kind, and is still shown.
"""

import re

MESSAGE_LIMIT = 512

Patterns = tuple[tuple[str, str], ...]

REFUSALS: Patterns = (
    # A policy's author chooses its words, so these come before the patterns that such words could match.
    ("AdmissionDenied", r"denied (the )?request"),
    ("WebhookUnavailable", r"failed calling webhook"),
    ("Quota", r"exceeded quota|failed quota|status unknown for quota|insufficient quota"),
    ("PodSecurity", r"violates PodSecurity|security context constraint"),
    ("MissingServiceAccount", r'serviceaccount "[^"]*" not found'),
    ("MissingPriorityClass", r"no PriorityClass with name"),
    ("MissingRuntimeClass", r'RuntimeClass "[^"]*" not found'),
    ("LimitRange", r"usage per (Container|Pod) is|limit to request ratio per"),
)
SCHEDULING: Patterns = (
    ("MissingVolumeClaim", r'persistentvolumeclaim "[^"]*" (not found|is being deleted)'),
    ("UnboundVolumeClaim", r"unbound immediate PersistentVolumeClaims|binding volumes|persistent volumes to bind"),
)
MISSING_OBJECTS: Patterns = (
    ("MissingSecret", r'secrets? "[^"]*" not found'),
    ("MissingConfigMap", r'configmaps? "[^"]*" not found'),
    ("MissingKey", r"couldn't find key|references non-existent (config|secret) key"),
)
CONTAINER_CONFIG: Patterns = (*MISSING_OBJECTS, ("RunAsRoot", r"runAsNonRoot|breaks non-root policy"))
NODE_EVICTIONS: Patterns = (
    ("StorageLimit", r"ephemeral local storage usage exceeds|exceeded its local ephemeral|Usage of EmptyDir volume"),
)

_PREAMBLE = re.compile(
    r'^(\(combined from similar events\): )?(Error creating( job)?: )?((pods|jobs\.batch) "[^"]*" is forbidden: )?'
)
_BACK_OFF = re.compile(r'Back-off pulling image "[^"]*"(: ErrImagePull: |$)')


def reason_for(message: str, patterns: Patterns, otherwise: str) -> str:
    return next((reason for reason, pattern in patterns if re.search(pattern, message)), otherwise)


def clip(message: str, limit: int = MESSAGE_LIMIT) -> str:
    """Cut the middle out of a long message. Its start names the subject, and its end usually has the error."""
    message = message.strip()
    if len(message) <= limit:
        return message
    head = limit // 3
    return f"{message[:head]} ... {message[head + 5 - limit :]}"


def refusal_itself(message: str) -> str:
    """A FailedCreate Event's message, without its preamble and the name of the object that was never created."""
    return _PREAMBLE.sub("", message, count=1)


def is_teardown(message: str) -> bool:
    """The kubelet says this of a pod's Secrets and ConfigMaps once it has begun to delete the pod."""
    return message.endswith("not registered")


def without_back_off(message: str) -> str:
    """The kubelet alternates between a pull's error and a note that it waits, which may or may not repeat the error."""
    return _BACK_OFF.sub("", message, count=1)


def without_mount(message: str) -> str:
    """The name of a missing Secret or ConfigMap comes last, where a narrow column would cut it off."""
    return re.sub(r'^MountVolume.SetUp failed for volume "[^"]*" : ', "", message)


def without_preemption(message: str) -> str:
    """The scheduler adds that preemption would not help, which says nothing about what is wrong."""
    return re.split(r"(?<=\.) (?:(?:no new claims to deallocate, )?preemption: |not found$)", message, maxsplit=1)[0]


def is_rejection(message: str) -> bool:
    """True if the kubelet refused the pod on arrival. Its reason then names the check, such as OutOfcpu."""
    return message.startswith("Pod was rejected")


def same_fault(one: str, other: str) -> bool:
    """True if the messages differ only in what changes with each try: counts, ports and generated names."""

    def steady(message: str) -> str:
        return re.sub(r'pods "[^"]*"|Pod "[^"]*"|[0-9a-f]{8,}|\d+', "", message)

    return steady(one) == steady(other)
