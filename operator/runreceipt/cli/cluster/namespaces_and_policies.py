"""The Namespaces and policies around CronJobs, as far as the caller may read them."""

from collections.abc import Mapping

from runreceipt.cli.kubectl import KubectlError
from runreceipt.cli.session import Session
from runreceipt.model.builtin.cluster import Namespace
from runreceipt.model.policy import ClusterRunPolicy, Policy, RunPolicy
from runreceipt.rules.settings.validation import Context


def policies(session: Session, scope: str) -> list[Policy]:
    """A cluster without the CRDs has none, so that it can be examined before anything is installed."""
    found: list[Policy] = []
    own, shared = session.start(session.list, RunPolicy, scope), session.start(session.list, ClusterRunPolicy, "")
    for kind, read in (("RunPolicies", own), ("ClusterRunPolicies", shared)):
        try:
            found += read.result()
        except KubectlError as error:
            if error.reason == "Forbidden":
                session.warn(f"you may not list {kind}, so they are left out of account")
            elif error.reason != "NotInstalled":
                raise
    return found


def namespaces(session: Session, scope: str) -> list[Namespace]:
    try:
        return list(filter(None, [session.get(Namespace, "", scope)])) if scope else session.list(Namespace, "")
    except KubectlError as error:
        if error.reason != "Forbidden":
            raise
        session.warn("you may not read Namespaces, so their labels are left out of account")
        return []


def of_namespace(session: Session, namespace: str) -> Context:
    labels: Mapping[str, str] = next((one.metadata.labels for one in namespaces(session, namespace)), {})
    return Context(labels, policies(session, namespace))
