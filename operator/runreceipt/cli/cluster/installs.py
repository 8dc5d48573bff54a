"""Finding the installations of the operator in a cluster."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import msgspec
from msgspec import field

from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.session import Session
from runreceipt.model import names
from runreceipt.model.base import Object, Resource, Shape
from runreceipt.model.config import Config
from runreceipt.model.lease import Lease

OURS = "app.kubernetes.io/name=runreceipt"
INSTANCE = "app.kubernetes.io/instance"
CONFIG = names.PREFIX + "config"
_ADMISSION = "admissionregistration.k8s.io/v1"


class Replicas(Shape, kw_only=True):
    replicas: int = 0
    ready_replicas: int = 0


class Deployment(Object, kw_only=True):
    resource: ClassVar[Resource] = Resource("apps/v1", "Deployment", "deployments")
    spec: Replicas
    status: Replicas = field(default_factory=Replicas)


class ServiceRef(Shape, kw_only=True):
    namespace: str
    name: str


class ClientConfig(Shape, kw_only=True):
    service: ServiceRef | None = None
    ca_bundle: bytes = b""


class Webhook(Shape, kw_only=True):
    name: str
    client_config: ClientConfig


class Mutating(Object, kw_only=True):
    resource: ClassVar[Resource] = Resource(_ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
    webhooks: tuple[Webhook, ...] = ()


class Validating(Mutating, kw_only=True):
    resource: ClassVar[Resource] = Resource(
        _ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"
    )


class Install(NamedTuple):
    name: str
    namespace: str
    deployment: Deployment | None
    # By name. None if they may not be read.
    configurations: Mapping[str, Mutating] | None


def find(session: Session) -> list[Install] | None:
    """Also those of which only the webhooks are left. None if the caller may not look."""
    reads = [session.start(session.list_if_allowed, kind, "", OURS) for kind in (Mutating, Validating)]
    deployments = session.list_if_allowed(Deployment, "", OURS)
    if deployments is None:
        deployments = session.list_if_allowed(Deployment, session.namespace, OURS) or None
    mutating, validating = (read.result() for read in reads)
    hooks = None if mutating is None or validating is None else {one.name: one for one in (*mutating, *validating)}
    if deployments is None and hooks is None:
        return None
    found = {one.name: Install(one.name, one.namespace, one, hooks) for one in deployments or ()}
    for configuration in (hooks or {}).values():
        name = configuration.metadata.labels.get(INSTANCE, "")
        if name and name not in found and configuration.webhooks:
            found[name] = Install(name, _namespace_of(session, name, configuration.webhooks[0]), None, hooks)
    return sorted(found.values(), key=lambda install: install.name)


def _namespace_of(session: Session, name: str, webhook: Webhook) -> str:
    """An operator that runs outside the cluster is called by URL, and only its Lease shows its namespace."""
    if webhook.client_config.service:
        return webhook.client_config.service.namespace
    leases = session.kubectl.list(Lease.resource, "", fields=f"metadata.name={name}-leader").items
    return msgspec.json.decode(leases[0], type=Lease).namespace if leases else Config().namespace


def leader(session: Session, install: Install) -> Lease | None:
    return session.get(Lease, install.namespace, f"{install.name}-leader")


def config(lease: Lease | None) -> Config | None:
    """How the latest leader was set up."""
    try:
        return msgspec.json.decode(lease.metadata.annotations[CONFIG], type=Config) if lease else None
    except (KeyError, msgspec.DecodeError):
        return None


def controller_zone(session: Session) -> str:
    """The zone that the operator assumes for the CronJob controller, as far as the caller can see."""
    try:
        configs = (config(leader(session, install)) for install in find(session) or ())
        return next(filter(None, configs), Config()).controller_time_zone
    except KubectlError:
        return Config().controller_time_zone
