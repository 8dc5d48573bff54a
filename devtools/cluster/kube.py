"""A thin client for a real API server: dicts in, dicts out, over kept-alive connections."""

import builtins
import copy
import itertools
import json
import os
import random
import re
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3
import yaml

from devtools.cluster import manifests
from devtools.cluster.shell import run
from devtools.cluster.waiting import wait_for

Object = dict[str, Any]
ALL = ""  # as a namespace: every namespace
WEBHOOK_TRIES, WEBHOOK_TIMED_OUT = 3, re.compile(rb"failed calling webhook.*deadline exceeded")
RBAC = "rbac.authorization.k8s.io"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# Counted, because among a hundred short random names two would now and then be the same.
_JOB_NUMBERS = itertools.count(random.randrange(0xF000))


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message


class NotFound(ApiError, LookupError):
    """A LookupError, so that `wait_for` keeps waiting."""


class Busy(ApiError, ConnectionError):
    """A 429, as while the API server fills a watch cache. A ConnectionError, so that `wait_for` keeps waiting."""


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _is_json(response: urllib3.BaseHTTPResponse) -> bool:
    return response.headers.get("Content-Type", "").startswith("application/json")


class Kube:
    """A kind may be spelled as kubectl takes it: `CronJob`, `cronjobs` or `cj`."""

    def __init__(self, kubeconfig: Path, namespace: str = "default") -> None:
        self.kubeconfig = kubeconfig
        self.namespace = namespace
        self.warnings: builtins.list[str] = []  # of the latest request
        config = yaml.safe_load(kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.server: str = cluster["server"]
        self._pool = urllib3.PoolManager(
            maxsize=32,
            timeout=60,
            retries=urllib3.Retry(total=5, connect=0, read=1),
            ca_certs=cluster["certificate-authority"],
            cert_file=user.get("client-certificate"),
            key_file=user.get("client-key"),
        )
        self._headers = [("Authorization", f"Bearer {user['token']}")] if "token" in user else []
        self._as: builtins.list[str] = []
        self._resources: dict[str, tuple[str, str, bool]] = {}

    def within(self, namespace: str) -> "Kube":
        other = copy.copy(self)
        other.namespace = namespace
        return other

    def as_user(self, user: str, groups: Sequence[str] = ()) -> "Kube":
        other = copy.copy(self)
        other._headers = [*self._headers, ("Impersonate-User", user), *(("Impersonate-Group", g) for g in groups)]
        other._as = [f"--as={user}", *(f"--as-group={group}" for group in groups)]
        return other

    def request(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None, **query: object
    ) -> Any:
        """Any call: the decoded JSON, or the text of another kind of answer."""
        __tracebackhide__ = True
        response = self._send(method, path, body, headers, query, preload_content=True)
        return response.json() if _is_json(response) else response.data.decode(errors="replace")

    def stream(self, path: str, headers: Mapping[str, str] | None = None, **query: object) -> urllib3.BaseHTTPResponse:
        """A GET whose body is still unread and undecoded, as a watch needs."""
        return self._send("GET", path, None, headers, query, preload_content=False)

    def _send(
        self,
        method: str,
        path: str,
        body: object,
        headers: Mapping[str, str] | None,
        query: Mapping[str, object],
        *,
        preload_content: bool,
    ) -> urllib3.BaseHTTPResponse:
        __tracebackhide__ = True
        sent = urllib3.HTTPHeaderDict({"Content-Type": "application/json", **(headers or {})})
        sent.extend(self._headers)
        url = f"{self.server}{path}?{urlencode({k: v for k, v in query.items() if v is not None})}"
        content = None if body is None else json.dumps(body)
        try:
            # On a busy machine a webhook can miss its 5 s. Nothing is stored then, and a controller would try again.
            for _ in range(WEBHOOK_TRIES):
                response = self._pool.request(method, url, body=content, headers=sent, preload_content=preload_content)
                if response.status != 500 or not WEBHOOK_TIMED_OUT.search(response.data):
                    break
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(f"{method} {path}: {error}") from None
        self.warnings = [w.split(" ", 2)[2][1:-1].replace('\\"', '"') for w in response.headers.getlist("Warning")]
        if response.status >= 400:
            text = response.data.decode(errors="replace")
            message = response.json().get("message", text) if _is_json(response) else text
            raise {404: NotFound, 429: Busy}.get(response.status, ApiError)(response.status, message)
        return response

    def _object(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None, **query: object
    ) -> Object:
        __tracebackhide__ = True
        answer: Object = self.request(method, path, body, headers, **query)
        return answer

    def path(self, kind: str, name: str = "", namespace: str | None = None, subresource: str = "") -> str:
        if kind.lower() not in self._resources:
            self._discover()
        if kind.lower() not in self._resources:
            raise NotFound(404, f"the server has no resource called {kind}")
        prefix, plural, namespaced = self._resources[kind.lower()]
        namespace = self.namespace if namespace is None else namespace
        scope = f"namespaces/{namespace}" if namespaced and namespace else ""
        return "/".join(filter(None, (prefix, scope, plural, name, subresource)))

    def _discover(self) -> None:
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": DISCOVERY})["items"]:
                version = group["versions"][0]
                prefix = "/".join(filter(None, (root, group["metadata"].get("name"), version["version"])))
                for found in version.get("resources", ()):
                    for alias in (found["resource"], found["responseKind"]["kind"], *found.get("shortNames", ())):
                        entry = (prefix, found["resource"], found["scope"] == "Namespaced")
                        self._resources.setdefault(alias.lower(), entry)

    def create(self, body: Object, namespace: str | None = None, *, dry_run: bool = False) -> Object:
        path = self.path(body["kind"], "", namespace or body["metadata"].get("namespace"))
        return self._object("POST", path, body, dryRun="All" if dry_run else None, fieldValidation="Strict")

    def apply(self, body: Object, namespace: str | None = None) -> Object:
        path = self.path(body["kind"], body["metadata"]["name"], namespace or body["metadata"].get("namespace"))
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self._object("PATCH", path, body, headers, fieldManager="tests", force="true")

    def replace(self, body: Object, *, subresource: str = "") -> Object:
        meta = body["metadata"]
        return self._object("PUT", self.path(body["kind"], meta["name"], meta.get("namespace"), subresource), body)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object:
        return self._object("GET", self.path(kind, name, namespace))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        path = self.path(kind, name, namespace)
        try:
            return self._object("GET", path)
        except NotFound:
            return None

    def list(
        self, kind: str, namespace: str | None = None, *, labels: str | None = None, fields: str | None = None
    ) -> builtins.list[Object]:
        found = self.request("GET", self.path(kind, "", namespace), labelSelector=labels, fieldSelector=fields)
        typed = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        return [typed | item for item in found["items"]]

    def patch(
        self,
        kind: str,
        name: str,
        patch: Object | builtins.list[Object],
        namespace: str | None = None,
        *,
        subresource: str = "",
    ) -> Object:
        """A dict is a merge patch; a list is a JSON patch."""
        headers = {"Content-Type": f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"}
        return self._object("PATCH", self.path(kind, name, namespace, subresource), patch, headers)

    def delete(self, kind: str, name: str, namespace: str | None = None, *, grace: int | None = None) -> None:
        """As `kubectl delete --wait=false` does: dependents go too, in the background."""
        path = self.path(kind, name, namespace)
        self.request("DELETE", path, propagationPolicy="Background", gracePeriodSeconds=grace)

    def logs(self, pod: str, container: str | None = None, namespace: str | None = None) -> str:
        return str(self.request("GET", self.path("pods", pod, namespace, "log"), container=container))

    def kubectl(self, *args: object, check: bool = True, input: str | None = None) -> subprocess.CompletedProcess[str]:
        """Run kubectl, or a plugin of it, in this namespace and as this user."""
        flags = [*self._as, *([] if {"-n", "--namespace", "-A"} & set(args) else [f"--namespace={self.namespace}"])]
        # A plugin's name must come before any flag, and a flag of kubectl's before any `--`.
        end = args.index("--") if "--" in args else len(args)
        env = os.environ | {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self.kubeconfig.parent / "cache")}
        return run("kubectl", *args[:end], *flags, *args[end:], check=check, input=input, env=env)

    def new_namespace(self, prefix: str = "test", labels: Mapping[str, str] | None = None) -> "Kube":
        """Create a namespace that is ready for pods, and return a client within it."""
        name = f"{prefix}-{uuid.uuid4().hex[:6]}"
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": dict(labels or {})}})
        wait_for(lambda: self.get("serviceaccounts", "default", name))
        return self.within(name)

    def bind(self, name: str, subject: Object, role: str, *, kind: str = "ClusterRole", wide: bool = False) -> None:
        """Give the subject a role in this namespace, or in all if `wide`, and wait until the API server honours it."""
        binding = {"kind": "ClusterRoleBinding" if wide else "RoleBinding", "metadata": {"name": name}}
        reference = {"apiGroup": RBAC, "kind": kind, "name": role}
        self.apply({"apiVersion": f"{RBAC}/v1", **binding, "roleRef": reference, "subjects": [subject]})
        who = {
            "User": {"user": subject["name"]},
            "Group": {"groups": [subject["name"]]},
            "ServiceAccount": {"user": f"system:serviceaccount:{subject.get('namespace')}:{subject['name']}"},
        }[subject["kind"]]
        rule = wait_for(lambda: self.get(kind, role)["rules"])[0]
        resource, _, subresource = rule["resources"][0].partition("/")
        asked = {"group": rule["apiGroups"][0], "resource": resource, "subresource": subresource}
        asked |= {"verb": rule["verbs"][0], "namespace": ALL if wide else self.namespace}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}}
        wait_for(lambda: self.create(review | {"spec": who | {"resourceAttributes": asked}})["status"]["allowed"])

    def with_role(self, user: str, role: str) -> "Kube":
        """A client for a user who has that ClusterRole in this namespace."""
        self.bind(role + "-" + re.sub(r"\W", "-", user), {"kind": "User", "name": user}, role)
        return self.as_user(user)

    def start_latest_slot(self, cronjob: str, since: timedelta = timedelta(days=2)) -> None:
        """Make the CronJob controller start the latest slot now, by telling it that the last run was long ago."""
        status = {"lastScheduleTime": timestamp(datetime.now(UTC) - since)}
        self.patch("cronjobs", cronjob, {"status": status}, subresource="status")

    def job_of(self, cronjob: str, name: str) -> Object:
        """The manifest of a Job from the CronJob's template."""
        return manifests.job_of(self.get("cronjobs", cronjob), name)

    def manual_job(self, cronjob: str, name: str = "", annotations: Mapping[str, str] | None = None) -> Object:
        """Create the Job that `kubectl create job --from=cronjob/...` does."""
        job = self.job_of(cronjob, name or f"{cronjob}-manual-{next(_JOB_NUMBERS):04x}")
        job["metadata"]["annotations"] |= {"cronjob.kubernetes.io/instantiate": "manual", **(annotations or {})}
        return self.create(job)

    def receipts(self, cronjob: str | None = None) -> builtins.list[Object]:
        """This namespace's receipts, oldest slot first."""
        found = [r for r in self.list("runreceipts") if cronjob in (None, r["spec"]["cronJob"])]
        return sorted(found, key=lambda r: r["spec"].get("scheduledAt") or r["metadata"]["creationTimestamp"])

    def pods_of(self, job: str) -> builtins.list[Object]:
        pods = self.list("pods", labels=f"batch.kubernetes.io/job-name={job}")
        return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])
